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

  toResponse(): Response {
    const { status, code, message, details } = this;
    return Response.json({ code: status, error_code: code, msg: message, details }, { status });
  }
}
