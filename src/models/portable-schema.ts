/**
 * One of these in any tool fails a whole request somewhere: OpenAI refuses a lookaround or `\p{…}`, and llama.cpp,
 * which turns schemas into a grammar, an unanchored pattern, `\S` or a long repetition.
 */
const REFUSED = new Set([
  "pattern",
  "patternProperties",
  "propertyNames",
  "minLength",
  "maxLength",
  "maxItems",
]);
const HOLD_SCHEMAS = new Set([
  "items",
  "prefixItems",
  "additionalProperties",
  "anyOf",
  "oneOf",
  "allOf",
  "not",
  "if",
  "then",
  "else",
  "contains",
]);
const HOLD_NAMED_SCHEMAS = new Set(["properties", "$defs", "definitions", "dependentSchemas"]);

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

/** Zod gives every integer these bounds, which say nothing. */
const isNoBound = (keyword: string, value: unknown): boolean =>
  (keyword === "minimum" || keyword === "maximum") && Math.abs(Number(value)) >= Number.MAX_SAFE_INTEGER;

function portableValue(keyword: string, value: unknown): unknown {
  if (HOLD_NAMED_SCHEMAS.has(keyword) && isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([name, schema]) => [name, portableSchema(schema)]));
  }
  return HOLD_SCHEMAS.has(keyword) ? portableSchema(value) : value;
}

/** A tool's JSON Schema as every provider takes it. It allows more than the tool does, which checks each call itself. */
export function portableSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) {
    return schema.map(portableSchema);
  }
  if (!isObject(schema)) {
    return schema;
  }
  // Without its patterns, an object that allows no other keys would allow none.
  const isOpened = (keyword: string) => keyword === "additionalProperties" && "patternProperties" in schema;
  return Object.fromEntries(
    Object.entries(schema)
      .filter(([keyword, value]) => !REFUSED.has(keyword) && !isNoBound(keyword, value) && !isOpened(keyword))
      .map(([keyword, value]) => [keyword, portableValue(keyword, value)]),
  );
}
