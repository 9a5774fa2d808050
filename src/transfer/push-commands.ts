// The start of a push, in git's pkt-line format: one line for each ref that it would move, and then "0000".
import type { Readable } from "node:stream";
import { RequestError } from "../platform/errors.ts";

const FLUSH = "0000";
const MAX_COMMAND_BYTES = 4 * 2 ** 20;

/** In any letter case, since a ref is a file. */
const REFUSED_REFS: [RegExp, string][] = [
  [/^refs\/heads\/main\//i, "a branch under main/ would take main's place; give it another name"],
  [/^refs\/replace\//i, "a replace ref would make a verified commit show other files; push a new commit"],
];

type Commands = { refs: string[]; hasSideBand: boolean };

export function packetLine(text: string): string {
  return (Buffer.byteLength(text) + 4).toString(16).padStart(4, "0") + text;
}

function malformed(): RequestError {
  return new RequestError(
    400,
    "invalid_push",
    "This is not a git push, or it has too many refs. Use `git push`.",
  );
}

/** Gives the refs that a push names, and the whole push again for git to read. */
export async function readCommands(body: Readable): Promise<Commands & { whole: AsyncIterable<Buffer> }> {
  const chunks: AsyncIterableIterator<Buffer> = body[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  let at = 0;
  async function take(length: number): Promise<string> {
    while (start.length < at + length) {
      const next = await chunks.next().catch(() => Promise.reject(malformed()));
      if (next.done || start.length > MAX_COMMAND_BYTES) {
        throw malformed();
      }
      start = Buffer.concat([start, next.value]);
    }
    at += length;
    return start.toString("utf8", at - length, at);
  }

  const commands: Commands = { refs: [], hasSideBand: false };
  for (let size = await take(4); size !== FLUSH; size = await take(4)) {
    if (!/^[0-9a-f]{4}$/i.test(size) || Number.parseInt(size, 16) < 4) {
      throw malformed();
    }
    const [command = "", capabilities = ""] = (await take(Number.parseInt(size, 16) - 4)).split("\0");
    commands.refs.push(
      ...[...command.matchAll(/\b[0-9a-f]{40} (refs\/.*)/gi)].map(([, ref]) => ref as string),
    );
    commands.hasSideBand ||= capabilities.includes("side-band-64k");
  }
  async function* whole() {
    yield start;
    yield* chunks;
  }
  return { ...commands, whole: whole() };
}

/** git's report for a push that names a refused ref. None of its refs is moved. */
export function refusalOf({ refs, hasSideBand }: Commands): string | undefined {
  const reasons = refs.map((ref) => REFUSED_REFS.find(([pattern]) => pattern.test(ref))?.[1]);
  if (!reasons.some(Boolean)) {
    return undefined;
  }
  const verdicts = refs.map(
    (ref, index) => `ng ${ref} ${reasons[index] ?? "pushed along with a refused ref"}\n`,
  );
  const report = [...["unpack ok\n", ...verdicts].map(packetLine), FLUSH];
  return (hasSideBand ? [...report.map((line) => packetLine(`\x01${line}`)), FLUSH] : report).join("");
}
