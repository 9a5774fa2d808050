// Turns V8's counts of calls into the source lines that ran, through the build's source maps.
import { eachMapping } from "@jridgewell/trace-mapping";
import type { Site } from "../preview/builder.ts";
import type { ScriptRun, WireRequest, WireResponse } from "./observations.ts";

type Range = ScriptRun["functions"][number];
type Segment = { offset: number; file: string; line: number };
type Script = { segments: Segment[]; functions: Map<string, Range> };

/** `within` names the innermost function around the line's start. A line outside all functions has none. */
export type LineRun = { ran: boolean; within?: string };

function lineStarts(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf("\n"); end !== -1; end = text.indexOf("\n", end + 1)) {
    starts.push(end + 1);
  }
  return starts;
}

function firstFrom(segments: Segment[], offset: number): Segment | undefined {
  let [low, high] = [0, segments.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = (segments[middle] as Segment).offset < offset ? [middle + 1, high] : [low, middle];
  }
  return segments[low];
}

/** Each segment with the innermost function around it. */
function* enclosed({ segments, functions }: Script): Generator<[Segment, Range | undefined]> {
  const ranges = [...functions.values()].sort((a, b) => a.start - b.start || b.end - a.end);
  let open: Range[] = [];
  let next = 0;
  for (const segment of segments) {
    for (let range = ranges[next]; range && range.start <= segment.offset; range = ranges[next]) {
      open.push(range);
      next += 1;
    }
    open = open.filter(({ end }) => end > segment.offset);
    yield [segment, open.at(-1)];
  }
}

/** The code of one build that ran in the browser during one check. */
export class CodeRun {
  /** Those in which a function ran. */
  readonly files = new Set<string>();
  readonly #served = new Map<string, Uint8Array>();
  readonly #scripts = new Map<string, Promise<Script>>();

  noteServed({ url }: WireRequest, { status, body }: WireResponse): void {
    const { pathname } = new URL(url);
    if (status === 200 && /\.m?js$/.test(pathname)) {
      this.#served.set(pathname, body);
    }
  }

  /** Gives the app's files in which one of these functions ran. */
  async note(runs: ScriptRun[], site: Site): Promise<string[]> {
    const files = new Set<string>();
    for (const { url, functions } of runs) {
      const script = await this.#script(url, site);
      for (const range of script.segments.length > 0 ? functions : []) {
        const key = `${range.start}-${range.end}`;
        script.functions.set(key, { ...range, ran: range.ran || script.functions.get(key)?.ran === true });
        const first = range.ran && !range.isModule && firstFrom(script.segments, range.start);
        if (first && first.offset < range.end) {
          files.add(first.file);
          this.files.add(first.file);
        }
      }
    }
    return [...files];
  }

  /** For each file that the browser loaded, its lines that became code. A line ran if any function on it did. */
  async lines(): Promise<Map<string, Map<number, LineRun>>> {
    const files = new Map<string, Map<number, LineRun>>();
    for (const script of await Promise.all(this.#scripts.values())) {
      for (const [{ file, line }, range] of enclosed(script)) {
        const lines = files.get(file) ?? new Map<number, LineRun>();
        const known = lines.get(line);
        files.set(file, lines);
        if (range && !range.isModule) {
          const ran = range.ran || (known?.within !== undefined && known.ran);
          lines.set(line, { ran, within: known?.within ?? `${range.start}-${range.end}` });
        } else if (!known) {
          lines.set(line, { ran: range?.ran ?? true });
        }
      }
    }
    return files;
  }

  #script(url: string, site: Site): Promise<Script> {
    const { pathname } = new URL(url);
    const served = this.#served.get(pathname);
    if (!served) {
      // The tab ran it before the check began.
      return Promise.resolve({ segments: [], functions: new Map() });
    }
    const script = this.#scripts.get(pathname) ?? this.#read(url, served, site);
    this.#scripts.set(pathname, script);
    return script;
  }

  async #read(url: string, served: Uint8Array, { sourceMaps }: Site): Promise<Script> {
    const segments: Segment[] = [];
    const map = await sourceMaps?.mapOf(url);
    if (map) {
      const starts = lineStarts(new TextDecoder().decode(served));
      const files = new Map(map.resolvedSources.map((source) => [source, sourceMaps?.fileOf(source)]));
      eachMapping(map, ({ generatedLine, generatedColumn, source, originalLine }) => {
        const file = source && files.get(source);
        if (file) {
          segments.push({
            offset: (starts[generatedLine - 1] ?? 0) + generatedColumn,
            file,
            line: originalLine,
          });
        }
      });
    }
    return { segments, functions: new Map() };
  }
}
