import type { ErrorBody } from "./service.ts";

export type ClientOptions = {
  /** Such as `http://127.0.0.1:8787`. */
  url: string;
  /** Leave it out in the studio's origin, where the session cookie signs requests. */
  token?: string;
};

export type CallOptions = { signal?: AbortSignal; idempotencyKey?: string };

type Call = CallOptions & {
  query?: Record<string, string | number | undefined>;
  json?: unknown;
  body?: BodyInit;
  headers?: Record<string, string>;
};

/** The service answered with an error. `message` names the cause and the fix. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  /** The message for a person, without routes and field names. */
  readonly plain: string;

  constructor(status: number, code: string, message: string, plain = message) {
    super(message);
    this.plain = plain;
    this.status = status;
    this.code = code;
  }
}

/** Builds a route with each value as one path segment. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Sends requests, and is the one place that turns a bad reply into an error. */
export class Transport {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  async send(method: string, path: string, call: Call = {}): Promise<Response> {
    const url = new URL(path, this.#options.url);
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) {
        url.searchParams.set(name, String(value));
      }
    }
    const { token } = this.#options;
    const response = await fetch(url, {
      method,
      signal: call.signal,
      body: call.json === undefined ? call.body : JSON.stringify(call.json),
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(call.json !== undefined && { "content-type": "application/json" }),
        ...(call.idempotencyKey && { "idempotency-key": call.idempotencyKey }),
        ...call.headers,
      },
    });
    if (!response.ok) {
      // A proxy's error page is not JSON.
      const { error }: Partial<ErrorBody> = await response.json().catch(() => ({}));
      const message = error?.message ?? `${method} ${url.pathname} answered ${response.status}.`;
      throw new ApiError(response.status, error?.code ?? "http_error", message, error?.plain);
    }
    return response;
  }

  async json<Result>(method: string, path: string, call?: Call): Promise<Result> {
    return (await this.send(method, path, call)).json();
  }

  async bytes(path: string, call?: Call): Promise<Uint8Array<ArrayBuffer>> {
    return new Uint8Array(await (await this.send("GET", path, call)).arrayBuffer());
  }
}
