import { PLACEHOLDER_MARK } from "./uses.ts";

const SCRIPT_OR_HIDDEN =
  /<!--[\s\S]*?-->|<style\b[\s\S]*?<\/style\s*>|<script\b((?:"[^"]*"|'[^']*'|[^>"'])*)>([\s\S]*?)<\/script\s*>/g;
const NAME = /(?<![\w$.])[A-Za-z_$][\w$]*/g;

function lineBreaksOf(text: string): string {
  return text.replace(/[^\n]+/g, "");
}

/** The text within braces, which is where markup holds expressions. */
function expressionsOf(markup: string): string {
  let depth = 0;
  return markup.replace(/[{}]|[^{}]+/g, (part) => {
    depth = Math.max(0, depth + Number(part === "{") - Number(part === "}"));
    return depth > 0 ? part : " ";
  });
}

/**
 * A component made of markup and `<script>` blocks, as a module to be read and never run. The scripts
 * keep their lines, and the names that the markup uses come separately.
 */
export function readMarkupFile(text: string): { script: string; names: string[]; isPlaceholder: boolean } {
  let script = "";
  let markup = "";
  let end = 0;
  for (const { 0: block, 1: attributes, 2: code = "", index } of text.matchAll(SCRIPT_OR_HIDDEN)) {
    const before = text.slice(end, index);
    // A script further in is an element of the page, such as JSON-LD.
    const isOwn = attributes !== undefined && !/\b(type|src)=/.test(attributes) && !/[`"']$/.test(before);
    markup += before;
    script += lineBreaksOf(before) + (isOwn ? `;${lineBreaksOf(attributes)}${code}` : lineBreaksOf(block));
    end = index + block.length;
  }
  markup += text.slice(end);
  const tags = [...markup.matchAll(/<([A-Za-z_$][\w$]*)/g)].map(([, name = ""]) => name);
  return {
    script,
    names: [...new Set([...tags, ...(expressionsOf(markup).match(NAME) ?? [])])],
    isPlaceholder: markup.includes(PLACEHOLDER_MARK),
  };
}
