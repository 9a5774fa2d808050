import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { RequestError } from "../errors.ts";
import { describeBytes } from "../policy/write-policy.ts";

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
