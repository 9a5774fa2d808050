// A page as a crawler or a link preview gets it. All that came from the browser is written as text.
import { html, raw } from "hono/html";
import { type DefaultTreeAdapterTypes as Dom, parse } from "parse5";
import type { PageCapture } from "../../browser/page-capture.ts";

/** What the served page says of itself. Without a `url` it stands for many pages, and names none. */
export type PageFacts = {
  title: string;
  description: string;
  language: string;
  url?: string;
  picture?: string;
  /** The app's other tags, by name or property. */
  tags: [string, string][];
  structuredData: string[];
  content: PageCapture["content"];
};

const OURS = /^(description|og:(title|description|url|image.*)|twitter:(title|description|url|image.*))$/i;
const SAFE_LINK = /^(https?:|mailto:|tel:|\/)/i;

const attribute = ({ attrs }: Dom.Element, name: string) => attrs.find((each) => each.name === name)?.value;

function elementsIn(node: Dom.ParentNode): Dom.Element[] {
  return node.childNodes.flatMap((child) =>
    "tagName" in child && child.tagName !== "svg" ? [child, ...elementsIn(child)] : [],
  );
}

function jsonText(text: string): string[] {
  try {
    return [JSON.stringify(JSON.parse(text)).replaceAll("<", "\\u003c")];
  } catch {
    return [];
  }
}

function tagsOf({ title, description, url, picture, tags }: PageFacts): Map<string, string> {
  const card = picture ? "summary_large_image" : "summary";
  const ours = {
    description,
    "og:title": title,
    "og:description": description,
    "og:url": url,
    "og:image": picture,
  };
  const all: [string, string | undefined][] = [
    ["og:type", "website"],
    ["twitter:card", card],
    ...Object.entries(ours),
    ...tags,
  ];
  return new Map(all.filter((tag): tag is [string, string] => Boolean(tag[1])));
}

function contentOf({ content }: PageFacts): string {
  const pieces = content.map((piece) => {
    if (typeof piece === "string") {
      return html`${piece}`;
    }
    const { tag, isEnd, link = "", label = "" } = piece;
    const address = SAFE_LINK.test(link) ? link : "";
    if (tag === "img") {
      return address && html`<img src="${address}" alt="${label}" loading="lazy">`;
    }
    return isEnd ? `</${tag}>` : tag === "a" && address ? html`<a href="${address}">` : `<${tag}>`;
  });
  return pieces.join("");
}

/** The app's shell with the page's tags and text. A browser that runs scripts drops the text before it is drawn, so it can't be stale or double. */
export function pageHtml(shell: string, facts: PageFacts): string {
  const elements = elementsIn(parse(shell, { sourceCodeLocationInfo: true }));
  const tags = tagsOf(facts);
  const edits: { start: number; end: number; text: string }[] = [];
  const structuredData = facts.structuredData
    .filter((text) => !shell.includes(text.trim()))
    .flatMap(jsonText);
  const head = [
    html`<title>${facts.title}</title>`,
    facts.url ? html`<link rel="canonical" href="${facts.url}">` : "",
    ...[...tags].map(
      ([key, value]) =>
        html`<meta ${raw(/^(og|article):/.test(key) ? "property" : "name")}="${key}" content="${value}">`,
    ),
    ...structuredData.map((text) => `<script type="application/ld+json">${text}</script>`),
  ].join("\n");
  const mayRunInline = !/content-security-policy/i.test(shell);
  const content = contentOf(facts);
  const body =
    content &&
    (mayRunInline
      ? `<div>${content}</div><script>document.currentScript.previousSibling.remove();document.currentScript.remove()</script>`
      : `<noscript>${content}</noscript>`);

  const placeOf = (name: string) => elements.find(({ tagName }) => tagName === name)?.sourceCodeLocation;
  for (const element of elements) {
    const { tagName, sourceCodeLocation: place } = element;
    const key = attribute(element, "property") ?? attribute(element, "name") ?? "";
    const isReplaced =
      tagName === "title" ||
      (tagName === "meta" && (OURS.test(key) || tags.has(key))) ||
      attribute(element, "rel") === "canonical";
    if (place && isReplaced) {
      edits.push({ start: place.startOffset, end: place.endOffset, text: "" });
    }
  }
  const root = placeOf("html");
  if (root?.startTag && facts.language) {
    const { startOffset = root.startTag.startOffset + "<html".length, endOffset = startOffset } =
      root.attrs?.lang ?? {};
    edits.push({
      start: startOffset,
      end: endOffset,
      text: String(html`${root.attrs?.lang ? "" : " "}lang="${facts.language}"`),
    });
  }
  const firstOfBody = elements.find(({ parentNode }) => parentNode?.nodeName === "body")?.sourceCodeLocation
    ?.startOffset;
  const bodyAt = placeOf("body")?.startTag?.endOffset ?? firstOfBody ?? shell.length;
  const headAt = placeOf("head")?.endTag?.startOffset ?? placeOf("body")?.startOffset ?? bodyAt;
  edits.push({ start: headAt, end: headAt, text: `${head}\n` }, { start: bodyAt, end: bodyAt, text: body });
  return edits
    .sort((a, b) => a.start - b.start || a.end - b.end)
    .reduceRight((text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end), shell);
}
