import { BACKEND_PATH } from "../serve.ts";

const HEAD_START = /<head(\s[^>]{0,500})?>|(?=<body[\s>])/i;
const MAX_HEAD_SEARCH = 16_384;

export type Rewrite = {
  /** The backend's address as the sandbox knows it, and as the browser does. */
  from: string;
  to: string;
  isScript: boolean;
  /** Markup that goes first in the page's head. */
  head?: string;
};

/** How much of the end of `text` may be the start of `wanted`. */
function openEnd(text: string, wanted: string): number {
  let length = Math.min(text.length, wanted.length);
  while (length > 0 && !text.endsWith(wanted.slice(0, length))) {
    length -= 1;
  }
  return length;
}

function withBrowserAddress(text: string, { from, to, isScript }: Rewrite): string {
  let result = text;
  if (isScript) {
    // Padded to the same length where it fits, so that source maps stay true.
    const code = to.endsWith(BACKEND_PATH) ? `(location.origin+"${BACKEND_PATH}")` : JSON.stringify(to);
    for (const quote of ['"', "`"]) {
      result = result.replaceAll(quote + from + quote, () => code.padEnd(from.length + 2));
    }
  }
  return result.replaceAll(from, () => to);
}

/** Rewrites a response as it streams. Latin-1 keeps each byte as it is, whatever the text's encoding. */
export async function* rewritten(body: AsyncIterable<Buffer>, rewrite: Rewrite): AsyncGenerator<Buffer> {
  let head = rewrite.head && Buffer.from(rewrite.head).toString("latin1");
  let held = "";
  for await (const chunk of body) {
    held += chunk.toString("latin1");
    if (head && (HEAD_START.test(held) || held.length > MAX_HEAD_SEARCH)) {
      held = held.replace(HEAD_START, (tag) => tag + head);
      head = undefined;
    }
    if (!head && !rewrite.isScript) {
      const ready = held.length - openEnd(held, rewrite.from);
      yield Buffer.from(withBrowserAddress(held.slice(0, ready), rewrite), "latin1");
      held = held.slice(ready);
    }
  }
  yield Buffer.from(withBrowserAddress(held, rewrite) + (head ?? ""), "latin1");
}
