import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { TraceMap } from "@jridgewell/trace-mapping";
import { contentType, notFound } from "../../edge/site.ts";
import type { App } from "../app.ts";
import { mapBrowserStack, type SourceMaps } from "../browser-frames.ts";
import type { MappedStack, Site } from "../builder.ts";
import type { Install } from "../packages/installs.ts";
import { PACKAGE_FILES, packageFile } from "./sources.ts";
import { ASSET_URL, HEAD_SLOT, SCRIPT_URL, STYLE_URL, VENDOR_URL } from "./urls.ts";

export type BuiltFiles = { html: string; script: string; style: string; sourceMap: string; assets: string[] };

/** Every use is checked with the server, so a reload after an edit is never stale. */
function revalidated(request: Request, path: string, body: string | Buffer): Response {
  const etag = `"${createHash("sha1").update(body).digest("base64url")}"`;
  const headers = { etag, "cache-control": "no-cache", "content-type": contentType(path) };
  const fresh = request.headers.get("if-none-match")?.includes(etag);
  return new Response(fresh ? null : (body as BodyInit), { status: fresh ? 304 : 200, headers });
}

export class BundledSite implements Site {
  readonly bytes: number;
  readonly #built: BuiltFiles;
  readonly #install: Install;
  readonly #vendorDir: string;

  constructor(built: BuiltFiles, install: Install, vendorDir: string) {
    this.#built = built;
    this.#install = install;
    this.#vendorDir = vendorDir;
    this.bytes = built.html.length + built.script.length + built.style.length + built.sourceMap.length;
  }

  async fetch(request: Request, { app, head }: { app: App; head: string }): Promise<Response> {
    let path: string;
    try {
      path = decodeURIComponent(new URL(request.url).pathname);
    } catch {
      return new Response("The path is not valid percent-encoding.\n", { status: 400 });
    }
    if (path.startsWith(VENDOR_URL)) {
      return this.#vendorFile(path.slice(VENDOR_URL.length));
    }
    const body = await this.#file(app, path);
    if (body !== undefined) {
      return revalidated(request, path, body);
    }
    // A route may have a dot in it, so a browser's own word on what it wants comes first.
    const wantsPage =
      request.headers.get("accept")?.includes("text/html") || /^(\.html)?$/.test(posix.extname(path));
    if (!wantsPage || path.startsWith("/_stagewright/")) {
      return notFound();
    }
    return revalidated(
      request,
      "index.html",
      this.#built.html.replace(HEAD_SLOT, () => head),
    );
  }

  get sourceMaps(): SourceMaps {
    let map: TraceMap | undefined;
    return {
      mapOf: (url) => {
        if (!url.endsWith(SCRIPT_URL)) {
          return undefined;
        }
        map ??= new TraceMap(this.#built.sourceMap);
        return map;
      },
      fileOf: (source) => (source.startsWith("app:") ? decodeURI(source.slice("app:".length)) : undefined),
    };
  }

  async packageSays(text: string, file: string): Promise<boolean> {
    const location = packageFile(this.#install, PACKAGE_FILES + file);
    return location !== undefined && (await readFile(location)).includes(text);
  }

  mapStack(stack: string): Promise<MappedStack> {
    return mapBrowserStack(stack, { maxLines: 100, ...this.sourceMaps });
  }

  async #file(app: App, path: string): Promise<string | Buffer | undefined> {
    if (path === SCRIPT_URL || path === STYLE_URL) {
      return path === SCRIPT_URL ? this.#built.script : this.#built.style;
    }
    if (!path.startsWith(ASSET_URL)) {
      return /\/\.(env|git)/i.test(path) ? undefined : app.tree.files.get(`public${path}`);
    }
    const asset = path.slice(ASSET_URL.length);
    if (!this.#built.assets.includes(asset)) {
      return undefined;
    }
    const location = asset.startsWith(PACKAGE_FILES) ? packageFile(this.#install, asset) : undefined;
    return location ? readFile(location) : app.tree.files.get(asset);
  }

  async #vendorFile(path: string): Promise<Response> {
    const bytes =
      /^[0-9a-f]+\/\w[\w.@-]*$/.test(path) &&
      (await readFile(join(this.#vendorDir, path)).catch(() => undefined));
    const headers = {
      "content-type": contentType(path),
      "cache-control": "public, max-age=31536000, immutable",
    };
    return bytes ? new Response(bytes as BodyInit, { headers }) : notFound();
  }
}
