import type { SourceFault } from "../builder.ts";
import { lineAt } from "../source-text.ts";
import type { Sources } from "./sources.ts";
import { HEAD_SLOT, SCRIPT_URL, STYLE_URL } from "./urls.ts";
import type { VendorModule } from "./vendors.ts";

const FILE = "index.html";

export type Page = { html: string; entries: string[]; faults: SourceFault[] };

function attribute(tag: string, name: string): string | undefined {
  const match = new RegExp(`\\s${name}\\s*=\\s*(?:"([^"]*)"|'([^']*)'|([^\\s>]+))`, "i").exec(tag);
  return match?.[1] ?? match?.[2] ?? match?.[3];
}

/** Takes the project's own scripts and stylesheets out of index.html. They are the bundle's entries. */
export function readPage(sources: Sources): Page {
  const text = sources.text(FILE);
  if (text === undefined) {
    return {
      html: "",
      entries: [],
      faults: [{ file: FILE, message: "There is no index.html. A Vite app starts from it." }],
    };
  }
  const entries: string[] = [];
  const faults: SourceFault[] = [];
  const html = text.replace(
    /<!--[\s\S]*?-->|<script\b[^>]*>\s*<\/script>|<link\b[^>]*>/gi,
    (tag, offset: number) => {
      if (tag.startsWith("<!--")) {
        return "";
      }
      const isScript = attribute(tag, "type") === "module";
      const address = isScript
        ? attribute(tag, "src")
        : attribute(tag, "rel") === "stylesheet" && attribute(tag, "href");
      const target = address ? sources.resolve(address.replace(/^(?![./]|\w+:)/, "./"), FILE) : undefined;
      if (target?.kind === "file" && !target.path.startsWith("public/")) {
        entries.push(target.path);
        return "";
      }
      if (target?.kind === "fault" && isScript) {
        faults.push({ file: FILE, line: lineAt(text, offset), message: target.message });
      }
      return tag;
    },
  );
  return { html, entries, faults };
}

export function writePage(html: string, vendors: VendorModule[]): string {
  const preloads = new Set(vendors.flatMap(({ url, chunks }) => [url, ...chunks]));
  const stylesheets = [...vendors.flatMap(({ stylesheet }) => stylesheet ?? []), STYLE_URL];
  const tags = [
    HEAD_SLOT,
    ...[...preloads].map((url) => `<link rel="modulepreload" href="${url}">`),
    ...stylesheets.map((url) => `<link rel="stylesheet" href="${url}">`),
    `<script type="module" src="${SCRIPT_URL}"></script>`,
  ];
  return withHeadTags(html, tags.join("\n"));
}

export function withHeadTags(html: string, tags: string): string {
  const headEnd = html.search(/<\/head>|<body\b/i);
  return headEnd === -1 ? html + tags : `${html.slice(0, headEnd)}${tags}\n${html.slice(headEnd)}`;
}
