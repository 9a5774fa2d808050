import type { PageContent } from "../page-capture.ts";

type Piece = PageContent["content"][number];

const MAX_PIECES = 10_000;
const SKIPPED =
  "script, style, noscript, template, svg, iframe, canvas, input, textarea, select, dialog, [role=dialog], [role=alert], [role=status], [aria-hidden=true]";

const wordsOf = (element: Element | null | undefined) =>
  // biome-ignore lint/performance/useDomNodeTextContent: only what is shown, with its line breaks as spaces
  element instanceof HTMLElement ? element.innerText.replace(/\s+/g, " ").trim() : "";

function addressOf(given: string): string {
  const url = given ? URL.parse(given, location.href) : null;
  return url?.origin === location.origin ? url.pathname + url.search + url.hash : (url?.href ?? "");
}

function addContent(parent: Node, kept: string[], pieces: Piece[]): void {
  for (const node of parent.childNodes) {
    if (pieces.length >= MAX_PIECES) {
      return;
    }
    if (node instanceof Text) {
      pieces.push(node.data.replace(/\s+/g, " "));
    } else if (
      node instanceof HTMLElement &&
      !node.matches(SKIPPED) &&
      getComputedStyle(node).display !== "none"
    ) {
      const tag = node.localName as Exclude<Piece, string>["tag"];
      const link = addressOf(node.getAttribute("href") ?? node.getAttribute("src") ?? "");
      const gap = getComputedStyle(node).display === "inline" && node.localName !== "br" ? "" : " ";
      pieces.push(kept.includes(tag) ? { tag, link, label: node.getAttribute("alt") ?? "" } : gap);
      addContent(node, kept, pieces);
      pieces.push(kept.includes(tag) && tag !== "img" ? { tag, isEnd: true } : gap);
    }
  }
}

/** The page's tags and visible text. Of its elements, those that are `kept` are marked. */
export function capture(kept: string[]): PageContent {
  const content: Piece[] = [];
  addContent(document.body, kept, content);
  const tags = [...document.querySelectorAll("meta[content]")].flatMap((meta): [string, string][] => {
    const [key, value] = [
      meta.getAttribute("property") ?? meta.getAttribute("name") ?? "",
      meta.getAttribute("content") ?? "",
    ];
    return /^(description|robots|(og|twitter|article):[\w:]+)$/.test(key)
      ? [[key, key === "og:image" ? addressOf(value) : value]]
      : [];
  });
  const paragraphs = [...document.querySelectorAll("main p, body p")].map(wordsOf);
  return {
    title: document.title,
    language: document.documentElement.lang,
    heading: wordsOf(document.querySelector("h1")),
    lead: paragraphs.find((text) => text.length >= 40) ?? paragraphs.find(Boolean) ?? "",
    asksForPassword: document.querySelector("input[type=password]") !== null,
    tags: tags.slice(0, 100),
    structuredData: [...document.querySelectorAll('script[type="application/ld+json"]')]
      .slice(0, 10)
      .map(({ textContent }) => textContent ?? ""),
    content: content.filter((piece, index) => piece !== "" && !(piece === " " && content[index - 1] === " ")),
  };
}
