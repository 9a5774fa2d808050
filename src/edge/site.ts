import mime from "mime";

/** One deploy. Files are stored by the SHA-256 of their content, so deploys share those that didn't change. */
export type SiteManifest = {
  format: 1;
  /** By path from the site's root, with no leading slash. */
  files: Record<string, { hash: string; immutable: boolean }>;
  spaFallback: boolean;
};

export type ReadFile = (hash: string) => Promise<BodyInit | undefined>;

function pathFor({ files, spaFallback }: SiteManifest, request: Request): string | undefined {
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
  return [...candidates, ...(spaFallback && wantsPage ? ["index.html"] : [])].find((name) =>
    Object.hasOwn(files, name),
  );
}

export function contentType(path: string): string {
  const type = mime.getType(path) ?? "application/octet-stream";
  return type.startsWith("text/") ? `${type}; charset=utf-8` : type;
}

export function notFound(): Response {
  return new Response("Not found\n", { status: 404, headers: { "cache-control": "no-store" } });
}

/** Answers one request to a static site. The Worker and the service's own deploys both use it. */
export async function serveSite(
  manifest: SiteManifest,
  readFile: ReadFile,
  request: Request,
): Promise<Response> {
  if (request.method !== "GET" && request.method !== "HEAD") {
    return new Response("A static site answers GET and HEAD.\n", {
      status: 405,
      headers: { allow: "GET, HEAD" },
    });
  }
  const path = pathFor(manifest, request);
  const file = path && manifest.files[path];
  if (!file) {
    return notFound();
  }
  const headers = {
    "content-type": contentType(path),
    etag: `"${file.hash}"`,
    "cache-control": file.immutable
      ? "public, max-age=31536000, immutable"
      : "public, max-age=0, must-revalidate",
    "x-content-type-options": "nosniff",
  };
  if (request.headers.get("if-none-match")?.includes(headers.etag)) {
    return new Response(null, { status: 304, headers });
  }
  const body = request.method === "HEAD" ? null : await readFile(file.hash);
  return body === undefined ? notFound() : new Response(body, { headers });
}
