import { RestError } from "./errors.ts";

const KNOWN: Record<string, RegExp> = {
  resolution: /^(merge|ignore)-duplicates$/,
  missing: /^(default|null)$/,
  return: /^(representation|minimal|headers-only)$/,
  count: /^(exact|planned|estimated)$/,
  tx: /^(commit|rollback)$/,
  handling: /^(strict|lenient)$/,
  timezone: /^[\w/+-]+$/,
  "max-affected": /^\d+$/,
};

export type Preferences = Partial<
  Record<
    "resolution" | "missing" | "return" | "count" | "tx" | "handling" | "timezone" | "max-affected",
    string
  >
>;
export type Format = { kind: "array" | "object" | "csv"; stripsNulls: boolean; contentType: string };

export function preferencesOf(headers: Headers): Preferences {
  const given = (headers.get("prefer") ?? "")
    .split(",")
    .map((part) => part.trim())
    .filter(Boolean);
  const isKnown = (part: string) => {
    const [name = "", value = ""] = part.split("=");
    return Object.hasOwn(KNOWN, name) && KNOWN[name]?.test(value);
  };
  const preferences: Preferences = Object.fromEntries(
    given
      .filter(isKnown)
      .reverse()
      .map((part) => part.split("=")),
  );
  const unknown = given.filter((part) => !isKnown(part));
  if (preferences.handling === "strict" && unknown.length > 0) {
    const details = `Invalid preferences: ${unknown.join(", ")}`;
    throw new RestError(400, "PGRST122", "Invalid preferences given with handling=strict", { details });
  }
  // Supabase lets no request roll itself back, and a limit on rows counts only when handling is strict.
  const limit = preferences.handling === "strict" ? preferences["max-affected"] : undefined;
  return { ...preferences, tx: undefined, "max-affected": limit };
}

export function formatOf(headers: Headers): Format {
  const accepted = (headers.get("accept") || "*/*").split(",").map((part) => part.trim());
  for (const entry of accepted) {
    const type = entry.split(";")[0]?.toLowerCase() ?? "";
    const [, shape] = /^application\/vnd\.pgrst\.(object|array)(?:\+json)?$/.exec(type) ?? [];
    if (shape) {
      const stripsNulls = entry.includes("nulls=stripped");
      const contentType = `application/vnd.pgrst.${shape}+json${stripsNulls ? ";nulls=stripped" : ""}`;
      return { kind: shape as Format["kind"], stripsNulls, contentType };
    }
    if (type === "text/csv") {
      return { kind: "csv", stripsNulls: false, contentType: type };
    }
    if (["application/json", "application/*", "*/*"].includes(type)) {
      return { kind: "array", stripsNulls: false, contentType: "application/json" };
    }
  }
  throw new RestError(406, "PGRST107", `None of these media types are available: ${accepted.join(", ")}`);
}
