import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { RequestError } from "../../platform/errors.ts";
import { describeBytes } from "../../platform/policy/write-policy.ts";

export const MIB = 2 ** 20;

export function limitBody(maxSize: number): MiddlewareHandler {
  return bodyLimit({
    maxSize,
    onError(context) {
      // The rest of the body is never read, so the connection can't carry another request.
      context.header("connection", "close");
      throw new RequestError(
        413,
        "too_large",
        `The request is over this route's limit of ${describeBytes(maxSize)}. Send less.`,
      );
    },
  });
}

/** Many clients say that they send JSON even when they send nothing. */
export const allowEmptyBody: MiddlewareHandler = (context, next) => {
  const { url, method, headers, signal } = context.req.raw;
  if (!headers.has("transfer-encoding") && !Number(headers.get("content-length"))) {
    const others = [...headers].filter(([name]) => name !== "content-type");
    context.req.raw = new Request(url, { method, headers: others, signal });
  }
  return next();
};
