import type { OpenAPIHono } from "@hono/zod-openapi";
import { z } from "zod";
import { errorSchema } from "../../api/service.ts";

export type Api = OpenAPIHono;

const MAX_WAIT_SECONDS = 600;

export const idParameter = z.object({ id: z.string() });

export const waitQuery = z.object({
  wait: z.coerce
    .number()
    .min(0)
    .optional()
    .describe(`Seconds to wait for a change, up to ${MAX_WAIT_SECONDS}`),
});

/** Aborts when the wait is over or the caller has gone. */
export function waitSignal(seconds: number, request: Request): AbortSignal {
  const controller = new AbortController();
  // A timer of our own, because one inside AbortSignal.any can be collected before it fires.
  setTimeout(() => controller.abort(), Math.min(seconds, MAX_WAIT_SECONDS) * 1000).unref();
  request.signal.addEventListener("abort", () => controller.abort(), { once: true });
  return controller.signal;
}

export function jsonBody<Schema extends z.ZodType>(schema: Schema, required = true) {
  return { required, content: { "application/json": { schema } } };
}

export function json<Schema extends z.ZodType>(schema: Schema, description: string) {
  return { description, content: { "application/json": { schema } } };
}

export function bytes(mediaType: string, description: string) {
  return { description, content: { [mediaType]: { schema: { type: "string", format: "binary" } as const } } };
}

export const errors = { default: json(errorSchema, "The cause and the fix") };

/** Stored bytes may be an agent's HTML, which must never run on the API's origin. */
export function inertResponse(
  body: Uint8Array,
  mediaType: string,
  headers: Record<string, string> = {},
): Response {
  return new Response(new Uint8Array(body), {
    headers: {
      "content-type": mediaType,
      "x-content-type-options": "nosniff",
      "content-security-policy": "sandbox; default-src 'none'",
      "cache-control": "private, no-cache",
      ...headers,
    },
  });
}
