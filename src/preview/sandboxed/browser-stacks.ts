import {
  AnyMap,
  originalPositionFor,
  type SectionedSourceMapInput,
  type TraceMap,
} from "@jridgewell/trace-mapping";
import type { MappedStack } from "../builder.ts";
import { BROWSER_FRAME } from "../vite/site.ts";
import { type Paths, projectFile } from "./output-faults.ts";

const MAX_FRAMES = 8;
const KEEP_MS = 10_000;

type RawMap = { sources?: (string | null)[]; sections?: { map: RawMap }[] };

/** Maps a browser's stack traces with the source maps that the app's own server has. */
export class BrowserStacks {
  readonly #read: (path: string) => Promise<string>;
  readonly #paths: Paths;
  readonly #maps = new Map<string, Promise<TraceMap | undefined>>();

  constructor(read: (path: string) => Promise<string>, paths: Paths) {
    this.#read = read;
    this.#paths = paths;
  }

  async map(stack: string): Promise<MappedStack> {
    const lines: string[] = [];
    const places: { file: string; line: number }[] = [];
    for (const text of stack.split("\n", 40)) {
      const frame = BROWSER_FRAME.exec(text.slice(0, 500));
      const map =
        frame && places.length < MAX_FRAMES && (await this.#mapOf(URL.parse(frame[3] ?? "")?.pathname));
      if (!frame) {
        lines.push(text);
      } else if (map) {
        const position = { line: Math.max(1, Number(frame[4])), column: Math.max(0, Number(frame[5]) - 1) };
        const { source, line, column } = originalPositionFor(map, position);
        const file = source && projectFile(source, this.#paths);
        if (file) {
          places.push({ file, line });
          lines.push(`    at ${frame[1] || frame[2] || "<anonymous>"} (${file}:${line}:${column + 1})`);
        }
      }
    }
    return { stack: lines.join("\n"), ...places[0] };
  }

  #mapOf(path = ""): Promise<TraceMap | undefined> | undefined {
    if (/\.m?js$/.test(path) && !this.#maps.has(path)) {
      // A script with no usable map only costs its frames.
      this.#maps.set(
        path,
        this.#load(path).catch(() => undefined),
      );
      setTimeout(() => this.#maps.delete(path), KEEP_MS).unref();
    }
    return this.#maps.get(path);
  }

  async #load(path: string): Promise<TraceMap | undefined> {
    const named = /sourceMappingURL=(\S+)\s*$/.exec((await this.#read(path)).slice(-500))?.[1];
    const map: RawMap = JSON.parse(
      await this.#read(new URL(named ?? `${path}.map`, `http://app${path}`).pathname),
    );
    // Most maps are a framework's own, large, and not worth decoding.
    const sources = [{ map }, ...(map.sections ?? [])].flatMap((section) => section.map.sources ?? []);
    const isOwn = sources.some((source) => source && projectFile(source, this.#paths));
    return isOwn ? new AnyMap(map as SectionedSourceMapInput) : undefined;
  }
}
