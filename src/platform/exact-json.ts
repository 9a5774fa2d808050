// Node has both of these, and TypeScript's library doesn't know them yet.
const withSource = JSON as unknown as {
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source?: string }) => unknown,
  ): unknown;
  rawJSON(text: string): unknown;
};

// A double keeps 15 digits, and exponents of two.
const MAY_ROUND = /[\d.]{16}|\de[+-]?\d{3}/i;

/** Like JSON.parse, but a number that JavaScript would round is written out again as it came. */
export function parseExactly(text: string): unknown {
  return MAY_ROUND.test(text)
    ? withSource.parse(text, (_, value, { source = "" }) =>
        typeof value === "number" && MAY_ROUND.test(source) && String(value) !== source
          ? withSource.rawJSON(source)
          : value,
      )
    : JSON.parse(text);
}
