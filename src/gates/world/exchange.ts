import { generalised } from "../../browser/findings.ts";

export type Row = Record<string, unknown>;

/** One request to the scratch backend, or to the app's own server, that may say something about the app. */
export type Exchange = {
  method: string;
  /** `server` is the app's own. */
  api: "rest" | "rpc" | "auth" | "storage" | "functions" | "server";
  /** The table, function, bucket, endpoint or path. */
  target: string;
  /** The rows or arguments that it sent. */
  sent: Row[];
  query?: string;
  /** Missing for a visitor. */
  userId?: string;
  /** It asked for the rows or their count, and so can tell that nothing changed. */
  wantsRows: boolean;
  isUpsert?: boolean;
  status: number;
  code: string;
  message: string;
  details: string;
  /** It asks for a file that the same person, or for a visitor anyone, has uploaded. */
  isForUpload?: boolean;
  /** The path, if it uploads a file to where the same person has put one. */
  replacesUpload?: string;
  /** For an update or delete that changed nothing: what its filter should have found. */
  missed?: "own row" | "another's row" | "no row of the user's";
};

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function rowsIn(text: string): Row[] {
  return [jsonIn(text)].flat().filter((row): row is Row => typeof row === "object" && row !== null);
}

export function addressOf(pathname: string): Pick<Exchange, "api" | "target"> | undefined {
  const [, api, rest = ""] = /^\/(rest|auth|storage|functions)\/v1\/(.*)/.exec(pathname) ?? [];
  if (api === "storage") {
    const bucket = rest.replace(
      /^(object|render\/image|bucket)\/((list|sign|public|authenticated|info|upload)\/)*/,
      "",
    );
    return { api, target: bucket.split("/")[0] ?? "" };
  }
  const isRpc = api === "rest" && rest.startsWith("rpc/");
  const target = rest.replace(/^rpc\//, "").split("/")[0] ?? "";
  return api ? { api: isRpc ? "rpc" : (api as Exchange["api"]), target } : undefined;
}

export function userIdIn(headers: Headers): string | undefined {
  const [, payload = ""] = headers.get("authorization")?.split(".") ?? [];
  const [claims] = rowsIn(Buffer.from(payload, "base64url").toString());
  return typeof claims?.sub === "string" ? claims.sub : undefined;
}

export function replyIn(text: string): Pick<Exchange, "code" | "message" | "details"> {
  const [reply = {}] = rowsIn(text);
  const { error_code, code, message, msg, error, details } = reply;
  return {
    code: String(error_code ?? code ?? ""),
    message: String(message ?? msg ?? error ?? (/^\s*</.test(text) ? "" : text)).slice(0, 400),
    details: String(details ?? "").slice(0, 400),
  };
}

/** The same for all tries of one write, such as `POST items`. */
export function operationOf({ api, method, target }: Exchange): string {
  return `${method} ${api === "server" ? generalised(target) : target}`;
}

/** As `Traffic` names what was read or written. */
export function targetOf({ api, target }: Pick<Exchange, "api" | "target">): string {
  return api === "rest" ? target : `${api}/${target}`;
}

/** The same for a request and for the call in the source that sends it. */
export function callOf({ api, method, target }: Pick<Exchange, "api" | "method" | "target">): string {
  return api === "rest" ? `${method === "HEAD" ? "GET" : method} ${target}` : targetOf({ api, target });
}
