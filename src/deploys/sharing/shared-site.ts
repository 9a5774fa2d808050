// Turns what a visitor's browser saw of a build into pages that can be found and shared.
import { html } from "hono/html";
import type { Sharing } from "../../api/site.ts";
import { codeHas } from "../../backend/hosted/auth-offer.ts";
import type { Captured, PageCapture } from "../../browser/page-capture.ts";
import { isCatchAll } from "../../edge/routes.ts";
import type { SiteManifest } from "../../edge/site.ts";
import type { Tree } from "../../projects/tree.ts";
import { hashOfFile, type Packed } from "../target.ts";
import { type PageFacts, pageHtml } from "./page-html.ts";

const SHELL = "_stagewright-shell.html";
const SCREENSHOT = "_stagewright-picture.jpg";
const MAX_DESCRIPTION = 160;
/** What other builders and starters leave in a page, which says nothing of the app. */
const LEFT_OVER =
  /^(lovable (app|generated project)|vite( \+ \w+)+|vite app|react app|v0 app|created with v0)$|^https?:\/\/(lovable\.dev|bolt\.new)\//i;

/** `origin` has no trailing slash. `title` is the project's, for an app that names itself nowhere. */
export type Showing = { captured: Captured; origin: string; title: string; tree: Tree };

const own = (text: string | undefined) => (text && !LEFT_OVER.test(text.trim()) ? text.trim() : undefined);
const tagOf = ({ tags }: PageCapture, key: string) => own(tags.findLast(([name]) => name === key)?.[1]);

function shortened(text: string): string {
  return text.length <= MAX_DESCRIPTION
    ? text
    : `${text
        .slice(0, MAX_DESCRIPTION)
        .replace(/\s+\S*$/, "")
        .toWellFormed()}…`;
}

/** A page that redirected, asks for a password, says `noindex` or fell to the catch-all is not one to be found. */
export function publicPages({ pages }: Captured): PageCapture[] {
  return pages.filter(
    (page) =>
      !page.path.includes("#") &&
      (page.path === "/" ||
        (page.isAtItsAddress && !page.asksForPassword && !/noindex/i.test(tagOf(page, "robots") ?? ""))),
  );
}

/** Nothing if the app reads the address itself, since then any path may be a page. */
function routesOf({ captured: { routes, guesses }, tree }: Showing): string[] | undefined {
  const seen = routes.filter((route) => !isCatchAll(route));
  const guessed = guesses.filter((route) => !isCatchAll(route) && route !== "/");
  if (
    seen.length === 0 &&
    codeHas(tree, "location.pathname", "useLocation", "createRouter", "createFileRoute") &&
    guessed.length === 0
  ) {
    return undefined;
  }
  const anywhere = guessed
    .filter((route) => !seen.includes(route) && !/^\/[:$]/.test(route))
    .map((route) => route.replace(/^\//, ""));
  return [
    ...new Set(
      ["/", ...seen, ...guessed, ...anywhere].sort(
        (a, b) => Number(/[:$*]/.test(a)) - Number(/[:$*]/.test(b)),
      ),
    ),
  ];
}

function factsOf(
  page: PageCapture,
  front: PageCapture,
  { origin, title: fallback }: Showing,
  pictureOf: (page: PageCapture) => string | undefined,
): PageFacts {
  const isInherited = (read: (page: PageCapture) => string | undefined) =>
    page !== front && read(page) === read(front);
  const siteTitle = own(front.title) ?? own(front.heading) ?? fallback;
  const hasOwnTitle = own(page.title) && !isInherited(({ title }) => title);
  const title = hasOwnTitle
    ? page.title
    : page.heading && page.heading !== front.heading
      ? `${page.heading} · ${siteTitle}`
      : siteTitle;
  const description =
    tagOf(page, "description") ?? tagOf(page, "og:description") ?? shortened(page.lead || front.lead);
  const isKept = ([key, value]: [string, string]) =>
    own(value) &&
    !/:(url|image)|^description$|^twitter:site$/.test(key) &&
    !(/title$/.test(key) && isInherited((each) => tagOf(each, key)));
  return {
    ...{ title, description, language: page.language, picture: pictureOf(page) },
    url: origin + page.path,
    tags: page.tags.filter(isKept),
    structuredData: page.structuredData,
    content: page.isAtItsAddress ? page.content : [],
  };
}

export function sitemapOf(origin: string, paths: string[]): string {
  const urls = paths.map((path) => html`<url><loc>${origin + path}</loc></url>`).join("\n");
  return `<?xml version="1.0" encoding="UTF-8"?>\n<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n${urls}\n</urlset>\n`;
}

export function robotsOf(origin: string, given = "User-agent: *\nAllow: /\n"): string {
  return /^sitemap:/im.test(given) ? given : `${given.trimEnd()}\n\nSitemap: ${origin}/sitemap.xml\n`;
}

/** `packed` is missing for an app with a server, which writes its own pages. `added` holds the files that are new. */
export function sharedSite(
  packed: Packed | undefined,
  showing: Showing,
): { sharing: Sharing; picture?: Buffer; added?: Packed } | undefined {
  const { captured, origin } = showing;
  const pages = publicPages(captured);
  const front = pages.find(({ path }) => path === "/");
  if (!front) {
    return undefined;
  }
  const fileAt = (path: string) => packed?.byHash.get(packed.manifest.files[path]?.hash ?? "");
  const named = (page: PageCapture) => {
    const address = tagOf(page, "og:image") ?? "";
    const file = address.startsWith("/") ? fileAt(address.slice(1)) : undefined;
    return file ? { url: origin + address, file } : /^https?:/.test(address) ? { url: address } : undefined;
  };
  const screenshot = captured.screenshot && packed ? Buffer.from(captured.screenshot) : undefined;
  const pictureOf = (page: PageCapture) =>
    (named(page) ?? named(front))?.url ?? (screenshot && `${origin}/${SCREENSHOT}`);
  const facts = (page: PageCapture) => factsOf(page, front, showing, pictureOf);
  const [{ title, description }, chosen] = [facts(front), named(front)];
  const kind = chosen ? (chosen.file ? "own" : "elsewhere") : screenshot ? "screenshot" : null;
  const sharing: Sharing = { title, description, picture: kind, pages: pages.map(({ path }) => path) };
  const shell = new TextDecoder().decode(fileAt("index.html"));
  if (!packed || !shell) {
    return { sharing };
  }

  const byHash = new Map<string, Buffer>();
  const manifest: SiteManifest = {
    ...packed.manifest,
    files: { ...packed.manifest.files },
    origin,
    shell: SHELL,
    routes: routesOf(showing),
  };
  const add = (path: string, content: string | Buffer) => {
    const bytes = Buffer.from(content);
    byHash.set(hashOfFile(bytes), bytes);
    manifest.files[path] = {
      hash: hashOfFile(bytes),
      immutable: false,
      hasOrigin: typeof content === "string",
    };
  };
  for (const page of pages) {
    const path = decodeURI(page.path).normalize("NFC").slice(1);
    if (!path || ![path, `${path}.html`, `${path}/index.html`].some(fileAt)) {
      add(path ? `${path}/index.html` : "index.html", pageHtml(shell, facts(page)));
    }
  }
  add(SHELL, pageHtml(shell, { ...facts(front), url: undefined, structuredData: [], content: [] }));
  add("robots.txt", robotsOf(origin, fileAt("robots.txt")?.toString()));
  if (!fileAt("sitemap.xml")) {
    add("sitemap.xml", sitemapOf(origin, sharing.pages));
  }
  if (screenshot && !chosen) {
    add(SCREENSHOT, screenshot);
  }
  return { sharing, picture: chosen ? chosen.file : screenshot, added: { manifest, byHash } };
}
