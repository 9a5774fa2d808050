import type { Tool } from "@modelcontextprotocol/sdk/types.js";

type Schema = Tool["inputSchema"];

/** Nothing unless the text is one whole JSON object. */
export function argumentsIn(json: string): object | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Providers refuse a schema that is a union at its top. The tool's own server still checks the arguments. */
export function withPlainSchema(tool: Tool): Tool {
  const { anyOf, oneOf, allOf, ...schema } = tool.inputSchema as Schema &
    Partial<Record<"anyOf" | "oneOf" | "allOf", Schema[]>>;
  const branches = [anyOf, oneOf, allOf].flatMap((list) => list ?? []);
  if (branches.length === 0) {
    return tool;
  }
  const entries = [schema, ...branches].flatMap(({ properties = {} }) => Object.entries(properties));
  const properties = [...Map.groupBy(entries, ([name]) => name)].map(([name, same]) => [
    name,
    same.length > 1 ? { anyOf: same.map(([, property]) => property) } : same[0]?.[1],
  ]);
  return {
    ...tool,
    description: `${tool.description ?? ""}\nThe arguments must also fit: ${JSON.stringify({ anyOf, oneOf, allOf }).slice(0, 1000)}`,
    inputSchema: { ...schema, type: "object", properties: Object.fromEntries(properties) },
  };
}
