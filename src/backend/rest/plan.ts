import type { Catalog } from "./catalog.ts";
import { RestError } from "./errors.ts";
import type { Preferences } from "./preferences.ts";
import type { Query } from "./query.ts";
import type { Read } from "./read.ts";

/** The name of the rows that a write or a function gave, in the statement that reads them. */
export const SOURCE = "pgrst_source";

export type RestRequest = {
  catalog: Catalog;
  method: string;
  query: Query;
  preferences: Preferences;
  contentType: string;
  body: Buffer;
};

/** One request as SQL. */
export type Plan = {
  action: "read" | "insert" | "update" | "delete" | "call";
  isReadOnly: boolean;
  /** The write or the call that `read` reads from. */
  source?: string;
  /** Absent when the reply has no body. */
  read?: Read;
  /** For a function: whether it gives plain values in place of rows, and one in place of a list. */
  isScalar?: boolean;
  isSingle?: boolean;
};

export function badBody(message: string): never {
  throw new RestError(400, "PGRST102", message);
}

/** The text goes to Postgres as it came, so that no number loses digits. `value` is for reading its keys. */
export function jsonBody({ body, contentType }: RestRequest): { text: string; value: unknown } {
  if (contentType === "application/x-www-form-urlencoded") {
    const value = Object.fromEntries(new URLSearchParams(body.toString()));
    return { text: JSON.stringify(value), value };
  }
  if (contentType !== "application/json") {
    badBody(`Content-Type not acceptable: ${contentType}`);
  }
  const text = new TextDecoder().decode(body);
  try {
    return { text, value: JSON.parse(text) };
  } catch {
    return badBody("Empty or invalid json");
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
