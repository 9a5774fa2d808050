import mime from "mime";
import { routeFor } from "./routes.ts";

/** One deploy. Files are stored by the SHA-256 of their content, so deploys share those that didn't change. */
export type SiteManifest = {
  format: 1;
  /** By path from the site's root, with no leading slash. */
  files: Record<string, { hash: string; immutable: boolean; hasOrigin?: boolean }>;
  spaFallback: boolean;
  /** The site's origin when it was published. Files that have it are served with the present one. */
  origin?: string;
  /** The page for an address that is no file, if that isn't `index.html`. */
  shell?: string;
  /** With these, an address that fits none gets that page with a 404. */
  routes?: string[];
};

export type ByteRange = { offset: number; length: number };

/** A file that is too large to hold in memory. `read` is called once. */
export type StoredFile = { size: number; read(range?: ByteRange): Promise<BodyInit | undefined> };

export type ReadFile = (hash: string) => Promise<StoredFile | Uint8Array<ArrayBuffer> | undefined>;

function inMemory(bytes: Uint8Array<ArrayBuffer>): StoredFile {
  return {
    size: bytes.length,
    read: async (range) => (range ? bytes.subarray(range.offset, range.offset + range.length) : bytes),
  };
}

/** The one range that a request asks for. RFC 9110 lets a server answer any other `Range` with the whole file. */
function rangeOf(
  request: Pick<Request, "headers">,
  etag: string,
  size: number,
): ByteRange | "unsatisfiable" | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(request.headers.get("range") ?? "") ?? [];
  const isCurrent = (request.headers.get("if-range") ?? etag) === etag;
  if (!isCurrent || size === 0 || (!first && !last) || (first && last && Number(last) < Number(first))) {
    return undefined;
  }
  const offset = first ? Number(first) : Math.max(0, size - Number(last));
  const end = first && last ? Math.min(Number(last) + 1, size) : size;
  return offset < size ? { offset, length: end - offset } : "unsatisfiable";
}

function pathFor(
  { files, spaFallback, shell = "index.html", routes }: SiteManifest,
  request: Request,
): { path: string; status: number } | undefined {
  const { pathname } = new URL(request.url);
  let path: string;
  try {
    path = decodeURIComponent(pathname)
      .normalize("NFC")
      .replace(/^\/|\/$/g, "");
  } catch {
    return undefined;
  }
  // A script or image that is missing must be a 404, not the front page.
  const wantsPage = !/\.\w+$/.test(path) || request.headers.get("accept")?.includes("text/html");
  const candidates = [path, `${path}.html`, path ? `${path}/index.html` : "index.html"];
  const found = candidates.find((name) => Object.hasOwn(files, name));
  if (found) {
    return { path: found, status: 200 };
  }
  return spaFallback && wantsPage
    ? { path: shell, status: !routes || routeFor(path, routes) ? 200 : 404 }
    : undefined;
}

export function contentType(path: string): string {
  const type = mime.getType(path) ?? "application/octet-stream";
  return type.startsWith("text/") ? `${type}; charset=utf-8` : type;
}

export function notFound(): Response {
  return new Response("Not found\n", { status: 404, headers: { "cache-control": "no-store" } });
}

/** Answers one request to a static site. The Worker and the service's own deploys both use it. `head` goes first in each page. */
export async function serveSite(
  manifest: SiteManifest,
  readFile: ReadFile,
  request: Request,
  { origin, head }: { origin?: string; head?: string } = {},
): Promise<Response> {
  if (request.method !== "GET" && request.method !== "HEAD") {
    return new Response("A static site answers GET and HEAD.\n", {
      status: 405,
      headers: { allow: "GET, HEAD" },
    });
  }
  const { path = "", status } = pathFor(manifest, request) ?? {};
  const file = path && manifest.files[path];
  if (!file) {
    return notFound();
  }
  const moved = file.hasOrigin && origin !== manifest.origin ? origin : undefined;
  const added = path.endsWith(".html") ? head : undefined;
  const headers = {
    "content-type": contentType(path),
    etag: `"${file.hash}${moved ? `-${moved.replace(/\W+/g, "-")}` : ""}"`,
    "cache-control": file.immutable
      ? "public, max-age=31536000, immutable"
      : "public, max-age=0, must-revalidate",
    "accept-ranges": "bytes",
    "x-content-type-options": "nosniff",
  };
  if (status === 200 && request.headers.get("if-none-match")?.includes(headers.etag)) {
    return new Response(null, { status: 304, headers });
  }
  if (request.method === "HEAD") {
    return new Response(null, { status, headers });
  }
  const found = await readFile(file.hash);
  if (!found || (status === 200 && !moved && !added)) {
    return found ? fileResponse(found, request, headers) : notFound();
  }
  let text = await new Response(found instanceof Uint8Array ? found : await found.read()).text();
  text = moved ? text.replaceAll(`${manifest.origin}/`, () => `${moved}/`) : text;
  return new Response(added ? text.replace(/<head(\s[^>]*)?>/i, (start) => start + added) : text, {
    status,
    headers,
  });
}

/** The file, or the range of it that the request asks for. */
export async function fileResponse(
  found: StoredFile | Uint8Array<ArrayBuffer>,
  request: Pick<Request, "headers">,
  headers: { etag: string },
): Promise<Response> {
  const file = found instanceof Uint8Array ? inMemory(found) : found;
  const range = rangeOf(request, headers.etag, file.size);
  if (range === "unsatisfiable") {
    return new Response(null, { status: 416, headers: { "content-range": `bytes */${file.size}` } });
  }
  const body = await file.read(range);
  if (body === undefined) {
    return notFound();
  }
  if (!range) {
    return new Response(body, { headers });
  }
  const contentRange = `bytes ${range.offset}-${range.offset + range.length - 1}/${file.size}`;
  return new Response(body, { status: 206, headers: { ...headers, "content-range": contentRange } });
}
