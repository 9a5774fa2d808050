import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { z } from "zod";
import {
  DISK_FULL,
  isDiskFull,
  LimitReached,
  PreviewError,
  Refusal,
  RequestError,
} from "../../platform/errors.ts";
import { isConnectionFault, storeUnavailable } from "../../platform/store/database.ts";
import type { Redact } from "../../runs/record/redaction.ts";

const MAX_LISTED_ISSUES = 5;
const MAX_MESSAGE_LENGTH = 2000;

export function invalidRequest({ issues }: Pick<z.ZodError, "issues">): RequestError {
  const faults = issues
    .slice(0, MAX_LISTED_ISSUES)
    .map(({ path, message }) => (path.length > 0 ? `${path.map(String).join(".")}: ${message}` : message));
  const isTooLarge = issues.some((issue) => issue.code === "too_big" && issue.origin === "string");
  const [status, code] = isTooLarge ? ([413, "too_large"] as const) : ([400, "invalid_request"] as const);
  const error = new RequestError(
    status,
    code,
    `${faults.join(". ")}.`,
    "See /openapi.json for the request's form.",
  );
  if (issues.length === 1) {
    // A form's labels are not the request's field names.
    error.plain = `${issues[0]?.message}.`;
  }
  return error;
}

function asRequestError(error: Error): RequestError | undefined {
  if (error instanceof Refusal) {
    return new RequestError(400, "refused_by_policy", error.message);
  }
  if (error instanceof PreviewError) {
    return new RequestError(409, "app_unusable", error.message);
  }
  if (error instanceof HTTPException && error.status < 500) {
    return new RequestError(
      400,
      "invalid_json",
      "Send valid JSON, with the header `Content-Type: application/json`.",
    );
  }
  if (error instanceof RequestError) {
    return error;
  }
  if (isDiskFull(error)) {
    return new RequestError(503, "disk_full", DISK_FULL);
  }
  return isConnectionFault(error) ? storeUnavailable("The database", "the connection failed") : undefined;
}

export function errorResponse(error: Error, context: Context, redact: Redact): Response {
  const known = asRequestError(error);
  if (known instanceof LimitReached) {
    context.header("retry-after", String(known.retryAfterSeconds));
  }
  if (known) {
    const message = redact(known.message).slice(0, MAX_MESSAGE_LENGTH);
    const plain = known.plain && redact(known.plain).slice(0, MAX_MESSAGE_LENGTH);
    return context.json({ error: { code: known.code, message, plain } }, known.status);
  }
  console.error(redact(`${context.req.method} ${context.req.path} failed: ${error.stack}`));
  const message = "The service failed. Its log has the cause.";
  return context.json({ error: { code: "internal_error", message } }, 500);
}
