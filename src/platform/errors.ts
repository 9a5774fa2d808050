/** Goes back to the agent as an `isError` tool result. The message says what to do instead. */
export class Refusal extends Error {
  readonly images?: { mediaType: string; bytes: Buffer }[];
  /** The service was at fault, so the same call may succeed. */
  readonly isWorthRepeating?: boolean;
  /** Set when the cause is the user's no, or their silence. */
  readonly outcome?: "rejected" | "timed_out";

  constructor(message: string, details: Pick<Refusal, "images" | "isWorthRepeating" | "outcome"> = {}) {
    super(message);
    this.outcome = details.outcome;
    this.images = details.images;
    this.isWorthRepeating = details.isWorthRepeating;
  }
}

/** A failure that the app's author can act on, as opposed to a defect of the service. */
export class PreviewError extends Error {}

export type EndReason =
  | "turn_cap"
  | "time_cap"
  | "incomplete"
  | "model_error"
  | "interrupted"
  | "conflict"
  | "token_cap"
  | "not_possible"
  | "needs_input"
  | "internal_error"
  | "cancelled";

/** Ends a run without a commit. It travels as the reason of the run's `AbortSignal`. */
export class RunAbort extends Error {
  readonly reason: EndReason;

  constructor(reason: EndReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

export type ErrorStatus = 400 | 401 | 403 | 404 | 409 | 413 | 429 | 502 | 503;

/** A caller's request can't be met. The message names the cause and the fix. */
export class RequestError extends Error {
  readonly status: ErrorStatus;
  readonly code: string;
  /** The message without what only a program can use. */
  plain: string | undefined;

  /** `forPrograms` ends the message, and may name routes and fields. */
  constructor(status: ErrorStatus, code: string, message: string, forPrograms?: string) {
    super(forPrograms ? `${message} ${forPrograms}` : message);
    this.plain = forPrograms && message;
    this.status = status;
    this.code = code;
  }
}

export class LimitReached extends RequestError {
  readonly retryAfterSeconds: number;

  constructor(code: string, message: string, retryAfterMs: number) {
    super(429, code, message);
    this.retryAfterSeconds = Math.max(1, Math.ceil(retryAfterMs / 1000));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export const DISK_FULL = "The service's disk is full. Free some space, and try again.";

/** Node, git and Postgres each say it in their own way. */
export function isDiskFull(error: unknown): boolean {
  return (
    hasCode(error, "ENOSPC", "EDQUOT", "53100") ||
    /no space left on device|out of diskspace/i.test(messageOf(error))
  );
}

/** For `.catch()`: a missing file is an answer, any other failure is not. */
export function undefinedIfMissing(error: unknown): undefined {
  if (!hasCode(error, "ENOENT")) {
    throw error;
  }
}
