import { AnyMap, type SectionedSourceMapInput, type TraceMap } from "@jridgewell/trace-mapping";
import { mapBrowserStack, type SourceMaps } from "../browser-frames.ts";
import type { MappedStack } from "../builder.ts";
import { type Paths, projectFile } from "./output-faults.ts";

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

  get sourceMaps(): SourceMaps {
    return {
      mapOf: (url) => this.#mapOf(URL.parse(url)?.pathname),
      fileOf: (source) => projectFile(source, this.#paths),
    };
  }

  map(stack: string): Promise<MappedStack> {
    return mapBrowserStack(stack, { maxLines: 40, ...this.sourceMaps });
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
