import { redactSecrets } from "../../gates/secrets.ts";
import { API_KEY_PATTERN } from "../../platform/accounts/keys.ts";
import type { ProjectSecrets } from "../../projects/secrets.ts";

const MASK = "[secret removed]";
// Masking a shorter value would mangle ordinary words.
const SHORTEST_SECRET = 12;
const MAX_DEPTH = 32;

export type Redact = (text: string) => string;

/** Masks the service's own secrets, and anything shaped like a provider's secret key. `later` may grow. */
export function redactor(ownSecrets: (string | undefined)[], later: Iterable<string> = []): Redact {
  const secrets = ownSecrets.filter((secret): secret is string => (secret?.length ?? 0) >= SHORTEST_SECRET);
  return (text) =>
    redactSecrets(
      [...secrets, ...later].reduce(
        (safe, secret) => safe.replaceAll(secret, MASK),
        text.replace(API_KEY_PATTERN, MASK),
      ),
      MASK,
    );
}

/** Also masks what the project's user gave as secrets. */
export function redactorFor(secrets: ProjectSecrets, redact: Redact): Redact {
  return (text) => redact(secrets.mask(text));
}

/** A copy of a JSON value with every string redacted, and with absurd nesting cut off. */
export function redactDeep<Value>(value: Value, redact: Redact, depth = 0): Value {
  if (typeof value === "string") {
    return redact(value) as Value;
  }
  if (typeof value !== "object" || value === null) {
    return value;
  }
  if (depth > MAX_DEPTH) {
    return "[nested too deeply]" as Value;
  }
  const inner = (item: unknown) => redactDeep(item, redact, depth + 1);
  const copy = Array.isArray(value)
    ? value.map(inner)
    : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
  return copy as Value;
}
