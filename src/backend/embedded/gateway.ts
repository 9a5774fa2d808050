import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { except } from "hono/combine";
import { cors } from "hono/cors";
import { RequestError } from "../../platform/errors.ts";
import type { WireRequest, WireResponse } from "./messages.ts";

const MAX_BODY_BYTES = 20 * 2 ** 20;
const DROPPED_HEADERS = /^(set-cookie|content-length|access-control-.*)$/;

type Bindings = {
  serve(request: WireRequest): Promise<WireResponse>;
  invoke(request: Request): Promise<Response>;
};

/** supabase-js reads `message` from the REST and Storage APIs, and `msg` from Auth. */
function failure(status: number, code: string, message: string): Response {
  return Response.json({ code, message, msg: message, details: null, hint: null }, { status });
}

function isDecodable(path: string): boolean {
  try {
    return !decodeURIComponent(path).includes("\0");
  } catch {
    return false;
  }
}

/** What stands between a browser and an embedded backend. Only Supabase's APIs pass, and only they start anything. */
function createGateway(): Hono<{ Bindings: Bindings }> {
  const gateway = new Hono<{ Bindings: Bindings }>();
  // An exported app calls from another origin. Tokens travel in headers, so there is no cookie to abuse.
  // A function answers for its own CORS, as on Supabase.
  gateway.use(except("/functions/*", cors({ exposeHeaders: ["*"], maxAge: 3600 })));
  gateway.use(
    bodyLimit({
      maxSize: MAX_BODY_BYTES,
      onError: () => failure(413, "too_large", "A request to the embedded backend may have 20 MiB at most."),
    }),
  );
  gateway.use(async ({ req }, next) =>
    isDecodable(new URL(req.url).pathname)
      ? next()
      : failure(400, "bad_path", "The path has a % that encodes no character."),
  );
  gateway.all("/functions/v1/*", ({ env, req }) => env.invoke(req.raw));
  gateway.all("/:api{(?:rest|auth|storage|realtime)}/v1/*", async (context) => {
    const { url, method, headers, body } = context.req.raw;
    const reply = await context.env.serve({
      url,
      method,
      headers: [...headers].filter(([name]) => name !== "cookie"),
      body: body ? new Uint8Array(await context.req.arrayBuffer()) : undefined,
    });
    return new Response(reply.body.length > 0 ? (reply.body as BodyInit) : null, {
      status: reply.status,
      headers: [
        ...reply.headers.filter(([name]) => !DROPPED_HEADERS.test(name)),
        // An uploaded page must not run on the app's origin, where its users' sessions are.
        ["content-security-policy", "sandbox"],
        ["x-content-type-options", "nosniff"],
      ],
    });
  });
  gateway.notFound(() =>
    failure(
      404,
      "not_available",
      "The embedded backend serves REST, Auth, Storage, Realtime and Edge Functions. Connect a Supabase project for more.",
    ),
  );
  gateway.onError((error) => {
    if (!(error instanceof RequestError)) {
      throw error;
    }
    // Postgres's code for a statement timeout, on a status that supabase-js doesn't retry.
    return error.code === "backend_timeout"
      ? failure(500, "57014", error.message)
      : failure(error.status, error.code, error.message);
  });
  return gateway;
}

const gateway = createGateway();

export function gatewayTo(backend: Bindings): (request: Request) => Promise<Response> {
  return async (request) => gateway.fetch(request, backend);
}
