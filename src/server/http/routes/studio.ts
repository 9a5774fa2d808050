import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Context } from "hono";
import { etag } from "hono/etag";
import mime from "mime";
import { tempFolder } from "../../../platform/sandbox/owned-folders.ts";
import type { ApiServices } from "../api-services.ts";
import type { Api } from "../openapi.ts";

const PREBUILT = fileURLToPath(new URL("../../../studio", import.meta.url));
const BUILD_SCRIPT = fileURLToPath(new URL("../../../web/build.ts", import.meta.url));

type StudioFiles = Map<string, Buffer>;

async function readStudio(dir: string): Promise<StudioFiles> {
  const paths = ["index.html", ...(await readdir(join(dir, "assets"))).map((name) => `assets/${name}`)];
  return new Map(
    await Promise.all(paths.map(async (path) => [path, await readFile(join(dir, path))] as const)),
  );
}

/** The package ships the studio built. A checkout builds it when it is first asked for. */
async function loadStudio(): Promise<StudioFiles> {
  if (existsSync(PREBUILT)) {
    return readStudio(PREBUILT);
  }
  const dir = tempFolder();
  try {
    await promisify(execFile)(process.execPath, [BUILD_SCRIPT, dir]);
    return await readStudio(dir);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

export function addStudioRoutes(api: Api, { addresses }: Pick<ApiServices, "addresses">): void {
  const contentSecurityPolicy = [
    "default-src 'self'",
    "img-src 'self' data: blob:",
    // The code editor writes its own style elements.
    "style-src 'self' 'unsafe-inline'",
    `connect-src 'self' ${addresses.wildcard}`,
    `frame-src ${addresses.wildcard}`,
    "frame-ancestors 'none'",
    "base-uri 'none'",
  ].join("; ");
  let loading: Promise<StudioFiles> | undefined;

  async function serve(context: Context, path: string): Promise<Response> {
    loading ??= loadStudio();
    const bytes = (await loading).get(path);
    if (!bytes) {
      return context.notFound();
    }
    return context.body(new Uint8Array(bytes), 200, {
      "content-type": mime.getType(path) ?? "application/octet-stream",
      "cache-control": "no-cache",
      "content-security-policy": contentSecurityPolicy,
      "x-content-type-options": "nosniff",
    });
  }

  api.get("/assets/:name", etag(), (context) => serve(context, `assets/${context.req.param("name")}`));
  api.on("GET", ["/", "/projects/*", "/settings/*"], (context) => serve(context, "index.html"));
}
