import { buffer } from "node:stream/consumers";
import { serveSite } from "../../edge/site.ts";
import type { App } from "../app.ts";
import type { MappedStack, Site } from "../builder.ts";
import { cacheKey } from "../cache/entries.ts";
import { innerBackendUrl } from "../sandboxed/backend-gateway.ts";
import { BrowserStacks } from "../sandboxed/browser-stacks.ts";
import { rewritten } from "../sandboxed/rewrite.ts";
import { publicBackendUrl } from "../sandboxed/server-response.ts";
import type { OutputFile } from "./warm-vite.ts";

/** A build holds these in place of its backend's, so that the checks and the visitors can share it. */
export const STAND_INS = {
  SUPABASE_URL: innerBackendUrl(54_321),
  SUPABASE_ANON_KEY: "stagewright-anon-key-of-this-app",
};

type Filling = { url: string; anonKey: string; head?: string };

/** A built file with its backend's address and key in place. */
export async function filledIn(
  path: string,
  bytes: Buffer,
  { url, anonKey, head }: Filling,
): Promise<Buffer> {
  const isPage = path.endsWith(".html");
  const isScript = /\.m?js$/.test(path);
  if (!isPage && !(isScript && Object.values(STAND_INS).some((text) => bytes.includes(text)))) {
    return bytes;
  }
  async function* withKey(): AsyncGenerator<Buffer> {
    yield Buffer.from(
      bytes.toString("latin1").replaceAll(STAND_INS.SUPABASE_ANON_KEY, () => anonKey),
      "latin1",
    );
  }
  return buffer(
    rewritten(withKey(), {
      from: STAND_INS.SUPABASE_URL,
      to: url,
      isScript,
      head: isPage ? head : undefined,
    }),
  );
}

/** What an app's own Vite built, served from memory. */
export class StaticSite implements Site {
  readonly bytes: number;
  readonly #files: Map<string, OutputFile>;
  readonly #stacks: BrowserStacks;

  constructor(files: Map<string, OutputFile>, { tree }: App) {
    // Source maps are for the service alone.
    this.#files = new Map([...files].filter(([path, { isInput }]) => isInput || !path.endsWith(".map")));
    this.bytes = [...files.values()].reduce(
      (total, { bytes, isInput }) => total + (isInput ? 0 : bytes.length),
      0,
    );
    const read = async (path: string) => files.get(decodeURIComponent(path.slice(1)))?.bytes.toString() ?? "";
    this.#stacks = new BrowserStacks(read, new Set(tree.files.keys()));
  }

  fetch(request: Request, { app: { backend }, head }: { app: App; head: string }): Promise<Response> {
    const url = backend?.kind === "hosted" ? backend.url : publicBackendUrl(request);
    const filling = { url, anonKey: backend?.anonKey ?? "no-backend", head };
    const edition = cacheKey(filling);
    const paths = new Map([...this.#files].map(([path, { hash }]) => [`${hash}-${edition}`, path]));
    const entries = [...this.#files].map(([path, { hash }]) => [
      path.normalize("NFC"),
      { hash: `${hash}-${edition}`, immutable: false },
    ]);
    const readFile = async (tag: string) => {
      const path = paths.get(tag) ?? "";
      const file = this.#files.get(path);
      return file && ((await filledIn(path, file.bytes, filling)) as Uint8Array<ArrayBuffer>);
    };
    return serveSite({ format: 1, files: Object.fromEntries(entries), spaFallback: true }, readFile, request);
  }

  get sourceMaps(): Site["sourceMaps"] {
    return this.#stacks.sourceMaps;
  }

  async packageSays(text: string): Promise<boolean> {
    return [...this.#files].some(([path, { bytes }]) => path.endsWith(".js") && bytes.includes(text));
  }

  mapStack(stack: string): Promise<MappedStack> {
    return this.#stacks.map(stack);
  }
}
