// Turns V8's counts of calls and branches into the source that ran, through the build's source maps.
import { randomUUID } from "node:crypto";
import { eachMapping } from "@jridgewell/trace-mapping";
import type { Site } from "../preview/builder.ts";
import { isCounted } from "./call-counts.ts";
import type { Panel, ScriptRun, TabRun, WireRequest, WireResponse } from "./observations.ts";
import { lineOf, type Position, positionOf, type Span, type Spans, union, WHOLE_FILE } from "./spans.ts";

type Range = ScriptRun["functions"][number];

/**
 * A place in the source that became code. `within` is the innermost function around it, which one outside all
 * functions lacks.
 */
export type Token = { position: Position; ran: boolean; within?: { ran: boolean } };

type Segment = { offset: number; file: string; token: Token };
/** `segments` are in the script's order, and each file's `tokens` in the source's. */
type Script = { segments: Segment[]; tokens: Map<string, Token[]>; functions: Map<string, Range> };

function lineStarts(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf("\n"); end !== -1; end = text.indexOf("\n", end + 1)) {
    starts.push(end + 1);
  }
  return starts;
}

/** Each segment with the innermost of the ranges around it. */
function* enclosed<One extends { start: number; end: number }>(
  segments: Segment[],
  unsorted: One[],
): Generator<[Segment, One]> {
  const ranges = unsorted.toSorted((a, b) => a.start - b.start || b.end - a.end);
  const open: One[] = [];
  let next = 0;
  for (const segment of segments) {
    for (let range = ranges[next]; range && range.start <= segment.offset; range = ranges[next]) {
      open.push(range);
      next += 1;
    }
    while ((open.at(-1)?.end ?? Infinity) <= segment.offset) {
      open.pop();
    }
    const innermost = open.at(-1);
    if (innermost) {
      yield [segment, innermost];
    }
  }
}

/** The stretches of these tokens that `has` accepts. A `wide` one reaches back to the token before it. */
export function spansOf(tokens: Token[], has: (token: Token) => boolean, { wide = false } = {}): Span[] {
  const spans: Span[] = [];
  let start: Position | undefined;
  for (const [index, token] of tokens.entries()) {
    if (has(token)) {
      start ??= wide ? (tokens[index - 1]?.position ?? 0) + 1 : token.position;
    } else if (start !== undefined) {
      spans.push([start, token.position]);
      start = undefined;
    }
  }
  return start === undefined ? spans : [...spans, [start, WHOLE_FILE[1]]];
}

async function readScript(url: string, body: Uint8Array, { sourceMaps }: Site): Promise<Script> {
  const segments: Segment[] = [];
  const byFile = new Map<string, Map<Position, Token>>();
  const map = await sourceMaps?.mapOf(url);
  if (map) {
    const starts = lineStarts(new TextDecoder().decode(body));
    const files = new Map(map.resolvedSources.map((source) => [source, sourceMaps?.fileOf(source)]));
    eachMapping(map, ({ generatedLine, generatedColumn, source, originalLine, originalColumn }) => {
      const file = source && files.get(source);
      if (file) {
        const position = positionOf(originalLine, originalColumn);
        const own = byFile.get(file) ?? new Map<Position, Token>();
        const token = own.get(position) ?? { position, ran: false };
        byFile.set(file, own.set(position, token));
        segments.push({ offset: (starts[generatedLine - 1] ?? 0) + generatedColumn, file, token });
      }
    });
  }
  const inOrder = (tokens: Iterable<Token>) => [...tokens].sort((a, b) => a.position - b.position);
  const tokens = new Map([...byFile].map(([file, own]) => [file, inOrder(own.values())]));
  return { segments, tokens, functions: new Map() };
}

/** The code of one build that ran in the browser during one check. */
export class CodeRun {
  #ran: Spans = {};
  readonly #scripts = new Map<string, Promise<Script>>();
  readonly #panels = new Map<string, Panel>();

  /** All that ran inside functions. */
  get ran(): Spans {
    return this.#ran;
  }

  /** Gives the response as the browser should get it. */
  async serve({ url }: WireRequest, response: WireResponse, site: Site): Promise<WireResponse> {
    const { pathname } = new URL(url);
    if (response.status !== 200 || !isCounted(url)) {
      return response;
    }
    const script = this.#scripts.get(pathname) ?? readScript(url, response.body, site);
    this.#scripts.set(pathname, script);
    if (site.serverLogs || (await script).segments.length === 0) {
      return response;
    }
    // V8 counts no branches in code that it has compiled before, so each page gets a script that it hasn't seen.
    const headers = response.headers.filter(([name]) => !/^(cache-control|etag|last-modified)$/i.test(name));
    const body = Buffer.concat([response.body, Buffer.from(`\n// ${randomUUID()}`)]);
    return { status: 200, headers: [...headers, ["cache-control", "no-store"]], body };
  }

  /** Gives what these counts say ran inside the app's functions. */
  async note(runs: TabRun[]): Promise<Spans> {
    for (const panel of runs.flatMap(({ panels }) => panels)) {
      const key = `${panel.file}:${panel.line}`;
      const { isOpen = false, lines = [] } = this.#panels.get(key) ?? {};
      this.#panels.set(key, {
        ...panel,
        isOpen: isOpen || panel.isOpen,
        lines: [...new Set([...lines, ...panel.lines])],
      });
    }
    const all: Spans[] = [];
    for (const run of runs.flatMap(({ scripts }) => scripts)) {
      // The tab may have run a script before the check began.
      const script = await this.#scripts.get(new URL(run.url).pathname);
      all.push(script ? noteRun(script, run) : {});
    }
    this.#ran = union(this.#ran, ...all);
    return union(...all);
  }

  /** The tokens of each file that the browser loaded. Markup that was never drawn hasn't run. */
  async tokens(): Promise<Map<string, Token[]>> {
    const files = new Map<string, Token[]>();
    for (const { segments, tokens, functions } of await Promise.all(this.#scripts.values())) {
      for (const [{ token }, range] of enclosed(segments, [...functions.values()])) {
        token.within = range.isModule || token.within?.ran ? token.within : range;
      }
      for (const [file, own] of functions.size > 0 ? tokens : []) {
        // A server's build may have one file in several scripts.
        files.set(
          file,
          [...(files.get(file) ?? []), ...this.#drawn(file, own)].sort((a, b) => a.position - b.position),
        );
      }
    }
    return files;
  }

  #drawn(file: string, tokens: Token[]): Token[] {
    const shut = [...this.#panels.values()].filter((panel) => panel.file === file && !panel.isOpen);
    // What shares the panel's own line may decide whether it opens.
    const isShut = (at: number) =>
      shut.some(({ line, lines }) => at > line && at >= Math.min(...lines) && at <= Math.max(...lines));
    return tokens.map((token) => (isShut(lineOf(token.position)) ? { ...token, ran: false } : token));
  }
}

function noteRun({ segments, tokens, functions }: Script, run: ScriptRun): Spans {
  for (const range of run.functions) {
    const key = `${range.start}-${range.end}`;
    const known = functions.get(key) ?? range;
    known.ran ||= range.ran;
    functions.set(key, known);
  }
  const ranges = run.functions.flatMap((range) => [
    range,
    ...range.branches.map((branch) => ({ ...branch, isModule: range.isModule })),
  ]);
  const [files, inFunctions] = [new Set<string>(), new Set<Token>()];
  for (const [{ file, token }, { ran, isModule }] of enclosed(segments, ranges)) {
    token.ran ||= ran;
    if (ran && !isModule) {
      files.add(file);
      inFunctions.add(token);
    }
  }
  const has = (token: Token) => inFunctions.has(token);
  return Object.fromEntries(
    [...files].map((file) => [file, spansOf(tokens.get(file) ?? [], has, { wide: true })]),
  );
}
