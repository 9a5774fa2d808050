import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { RequestError } from "../../platform/errors.ts";
import { describeBytes } from "../../platform/policy/write-policy.ts";

export const MIB = 2 ** 20;

export function limitBody(maxSize: number): MiddlewareHandler {
  const limit = bodyLimit({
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
  return (context, next) => {
    const { url, method, headers, signal } = context.req.raw;
    // Hono copies a request whose length it isn't told, and the Node adapter's can't be copied.
    if (!headers.has("content-length")) {
      const init = { method, headers, signal, body: context.req.raw.body, duplex: "half" };
      context.req.raw = new Request(url, init);
    }
    return limit(context, next);
  };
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
