import { RequestError } from "../../platform/errors.ts";
import { readLimited } from "../../platform/read-limited.ts";

const MAX_BODY_BYTES = 20 * 2 ** 20;
const API_PATH = /^\/(rest|auth|storage|realtime|functions)\/v1\//;
const DROPPED_HEADERS = /^(set-cookie|content-length|access-control-.*)$/;
const ADDED_HEADERS = {
  // An exported app calls from another origin. Tokens travel in headers, so there is no cookie to abuse.
  "access-control-allow-origin": "*",
  "access-control-expose-headers": "*",
  // An uploaded page must not run on the app's origin, where its users' sessions are.
  "content-security-policy": "sandbox",
  "x-content-type-options": "nosniff",
};

/** A request to one of Supabase's APIs, read whole. The URL's path starts at `/rest/v1` or the like. */
export type ApiRequest = {
  api: "rest" | "auth" | "storage" | "realtime";
  url: URL;
  method: string;
  headers: Headers;
  body: Buffer;
};

/** Lighter than a `Response`, which only the gateway makes. */
export type ApiReply = {
  status: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array | null;
  /** A cause that the body doesn't tell, for the log. */
  failure?: string;
};

export function jsonReply(value: unknown, status = 200, headers?: Record<string, string>): ApiReply {
  return { status, headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(value) };
}

/** supabase-js reads `message` from the REST and Storage APIs, and `msg` from Auth. */
function failure(status: number, code: string, message: string): ApiReply {
  return jsonReply({ code, message, msg: message, details: null, hint: null }, status);
}

function isDecodable(path: string): boolean {
  try {
    return !decodeURIComponent(path).includes("\0");
  } catch {
    return false;
  }
}

function preflight(headers: Headers): ApiReply {
  const allowed = {
    "access-control-allow-methods": "GET,HEAD,PUT,POST,DELETE,PATCH",
    "access-control-allow-headers": headers.get("access-control-request-headers") ?? "",
    "access-control-max-age": "3600",
    vary: "Access-Control-Request-Headers",
  };
  return { status: 204, headers: allowed };
}

function responseOf({ status, headers, body }: ApiReply): Response {
  return new Response(body?.length ? (body as BodyInit) : null, {
    status,
    headers: { ...headers, ...ADDED_HEADERS },
  });
}

/** SQL can choose a reply's headers, but not these. */
export const mayBeSet = (header: string): boolean => !DROPPED_HEADERS.test(header);

type Bindings = {
  serve(request: ApiRequest): Promise<ApiReply>;
  invoke(request: Request): Promise<Response>;
};

/**
 * What stands between a browser and an embedded backend. Only Supabase's APIs pass, and only they start anything.
 * `url` stands in for the request's own.
 */
export function gatewayTo({ serve, invoke }: Bindings): (request: Request, url?: URL) => Promise<Response> {
  return async (request, url = new URL(request.url)) => {
    const { method, headers } = request;
    const api = API_PATH.exec(url.pathname)?.[1] as ApiRequest["api"] | "functions" | undefined;
    if (method === "OPTIONS" && api !== "functions") {
      return responseOf(preflight(headers));
    }
    if (!api) {
      const message =
        "The embedded backend serves REST, Auth, Storage, Realtime and Edge Functions. Connect a Supabase project for more.";
      return responseOf(failure(404, "not_available", message));
    }
    if (!isDecodable(url.pathname)) {
      return responseOf(failure(400, "bad_path", "The path has a % that encodes no character."));
    }
    const body = await bodyOf(request);
    if (!body) {
      return responseOf(
        failure(413, "too_large", "A request to the embedded backend may have 20 MiB at most."),
      );
    }
    try {
      // A function answers for its own CORS, as on Supabase.
      return api === "functions"
        ? await invoke(
            new Request(url, { method, headers, body: body.length > 0 ? (body as BodyInit) : null }),
          )
        : responseOf(await serve({ api, url, method, headers, body }));
    } catch (error) {
      return error instanceof RequestError
        ? responseOf(failure(error.status, error.code, error.message))
        : Promise.reject(error);
    }
  };
}

async function bodyOf(request: Request): Promise<Buffer | undefined> {
  if (request.method === "GET" || request.method === "HEAD") {
    return Buffer.alloc(0);
  }
  const length = request.headers.get("content-length");
  if (length === null) {
    return readLimited(request.body, MAX_BODY_BYTES);
  }
  return Number(length) > MAX_BODY_BYTES ? undefined : Buffer.from(await request.arrayBuffer());
}
