// Notes in a build's copy of the source where each element was written, for the studio's picker. Lines stay put.
import { type Node, parseSync } from "oxc-parser";
import { nestingFault } from "../source-text.ts";
import { childrenOf } from "../vite/syntax-tree.ts";

/** `elements` tells React's elements their places, as the fast path does. `attributes` puts them in the HTML. */
export type Marking = "elements" | "attributes";

const ATTRIBUTE = "data-stagewright-source";
const NOTE = "__stagewrightAt";
// A renderer that isn't the DOM, such as Three's, may refuse an attribute that it doesn't know.
const HTML_TAG =
  /^(a|article|aside|blockquote|button|dd|details|dialog|div|dl|dt|em|fieldset|figure|footer|form|h[1-6]|header|img|input|label|li|main|nav|ol|p|pre|section|select|small|span|strong|summary|table|td|textarea|th|tr|ul|video)$/;
const SCRIPT_OR_TAG = /<!--[\s\S]*?-->|<(script|style)\b[\s\S]*?<\/\1\s*>|<([a-z][a-z0-9]*)(?=[\s>/])/g;
const FITS_AN_ATTRIBUTE = /^[\p{L}\p{N}_./@+()[\]$-]+$/u;

/** For offsets that only rise. */
function lineCounter(text: string): (offset: number) => number {
  let line = 1;
  let next = text.indexOf("\n");
  return (offset) => {
    for (; next !== -1 && next < offset; next = text.indexOf("\n", next + 1)) {
      line += 1;
    }
    return line;
  };
}

function markMarkup(file: string, text: string): string {
  const lineOf = lineCounter(text);
  // With no quotes it is harmless where the tag turns out to be inside a string.
  return text.replace(SCRIPT_OR_TAG, (all, _block, tag = "", offset: number) =>
    HTML_TAG.test(tag) ? `${all} ${ATTRIBUTE}=${file}:${lineOf(offset)} ` : all,
  );
}

function markJsx(file: string, text: string, marking: Marking): string {
  const { program, errors } = parseSync(file, text, { lang: "tsx", sourceType: "module" });
  const lineOf = lineCounter(text);
  const parts: string[] = [];
  let copied = 0;
  const insert = (offset: number, code: string) => {
    parts.push(text.slice(copied, offset), code);
    copied = offset;
  };
  function visit(node: Node, parent: Node): void {
    const isElement = node.type === "JSXElement";
    const line = isElement ? lineOf(node.start) : 0;
    const isInMarkup = /^JSX(Element|Fragment|Attribute)$/.test(parent.type);
    if (isElement && marking === "elements") {
      insert(node.start, `${isInMarkup ? "{" : " "}${NOTE}(`);
    } else if (isElement && HTML_TAG.test(text.slice(node.start + 1, node.openingElement.name.end))) {
      insert(node.openingElement.name.end, ` ${ATTRIBUTE}="${file}:${line}"`);
    }
    for (const child of childrenOf(node).sort((a, b) => a.start - b.start)) {
      visit(child, node);
    }
    if (isElement && marking === "elements") {
      insert(node.end, `,${line})${isInMarkup ? "}" : ""}`);
    }
  }
  if (errors.length === 0) {
    visit(program, program);
  }
  const place = `{ fileName: ${JSON.stringify(file)}, lineNumber }`;
  const note = `\nfunction ${NOTE}(element, lineNumber) { globalThis.__stagewrightSources?.set(element.props, ${place}); return element; }\n`;
  return parts.join("") + text.slice(copied) + (parts.length > 0 && marking === "elements" ? note : "");
}

function marked(file: string, text: string, marking: Marking): string {
  // styled-jsx finds its styles by their place among the elements.
  const kind = /<style\s+jsx/.test(text) ? "attributes" : marking;
  if ((kind === "attributes" && !FITS_AN_ATTRIBUTE.test(file)) || nestingFault(file, text)) {
    return text;
  }
  return /\.(vue|svelte)$/.test(file) ? markMarkup(file, text) : markJsx(file, text, kind);
}

/** The files that marking changes. */
export async function markSources({
  files,
  marking,
}: {
  files: Map<string, Uint8Array>;
  marking: Marking;
}): Promise<Record<string, string>> {
  const changes: Record<string, string> = {};
  for (const [file, bytes] of files) {
    if (/^(?!public\/|static\/).*\.([jt]sx|js|vue|svelte)$/.test(file)) {
      const text = new TextDecoder().decode(bytes);
      const after = /<[A-Za-z]/.test(text) ? marked(file, text, marking) : text;
      Object.assign(changes, after !== text && { [file]: after });
    }
  }
  return changes;
}
