import { type ApiReply, jsonReply } from "../api/gateway.ts";

/** An error as Supabase Auth reports it. */
export class AuthError extends Error {
  readonly status: number;
  readonly code: string;
  readonly details: string | undefined;

  constructor(status: number, code: string, message: string, details?: string) {
    super(message);
    this.status = status;
    this.code = code;
    this.details = details;
  }

  toReply(): ApiReply {
    const { status, code, message, details } = this;
    return jsonReply({ code: status, error_code: code, msg: message, details }, status);
  }
}

export const tooManyRequests = (): AuthError =>
  new AuthError(429, "over_request_rate_limit", "Request rate limit reached");

export const invalid = (message: string, status = 400): AuthError =>
  new AuthError(status, "validation_failed", message);
