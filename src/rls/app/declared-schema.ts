// Reads the schema out of the types that Supabase generates. Their shape is fixed, so tokens are enough.

const TOKEN = /\/\*[\s\S]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\p{L}\p{N}_$]+|\S/gu;
export const DECLARES_DATABASE = /\bexport\s+(?:type|interface)\s+Database\b/;

type Member = { isOptional: boolean; tokens: string[] };

/** `type` is TypeScript's, without `| null` and `[]`, or an enum's name. */
export type Column = {
  name: string;
  type: string;
  /** Where SQL shows it. */
  sqlType?: string;
  isArray: boolean;
  isNullable: boolean;
  hasDefault: boolean;
};
export type ForeignKey = {
  name: string;
  columns: string[];
  table: string;
  referenced: string[];
  isUnique: boolean;
};
export type Table = { name: string; columns: Column[]; foreignKeys: ForeignKey[] };
export type Schema = { tables: Table[]; views: string[]; functions: string[]; enums: Map<string, string[]> };

const unquoted = (token: string) => token.replace(/^["']|["']$/g, "");
const stringsIn = (member?: Member) =>
  (member?.tokens ?? []).filter((token) => /^["']/.test(token)).map(unquoted);

/** The members of each object type at the top of the tokens. */
function objectsIn(tokens: string[] = []): Map<string, Member>[] {
  const objects: Map<string, Member>[] = [];
  let depth = 0;
  let member: Member | undefined;
  for (let at = 0; at < tokens.length; at += 1) {
    const token = tokens[at] ?? "";
    const isOptional = tokens[at + 1] === "?";
    depth -= Number(token === "}");
    if (depth === 0) {
      objects.push(...(token === "{" ? [new Map()] : []));
      member = undefined;
    } else if (depth === 1 && /^[^\]})]/.test(token) && tokens[at + (isOptional ? 2 : 1)] === ":") {
      member = { isOptional, tokens: [] };
      objects.at(-1)?.set(unquoted(token), member);
      at += isOptional ? 2 : 1;
    } else if (!/^[;,]$/.test(token)) {
      member?.tokens.push(token);
    }
    depth += Number(token === "{");
  }
  return objects;
}

const membersOf = (member?: Member): Map<string, Member> => objectsIn(member?.tokens)[0] ?? new Map();

function tableOf(name: string, member: Member): Table {
  const parts = membersOf(member);
  const inserted = membersOf(parts.get("Insert"));
  const columns = [...membersOf(parts.get("Row"))].map(([column, { tokens }]): Column => {
    const isNullable = tokens.includes("null");
    const first = tokens.find((token) => !/^([|(]|null)$/.test(token)) ?? "";
    const enumName = tokens.includes('"Enums"') ? stringsIn({ isOptional: false, tokens }).at(-1) : undefined;
    return {
      name: column,
      type: enumName ?? (/^["']/.test(first) ? "string" : first),
      isArray: tokens.join("").includes("[]"),
      isNullable,
      hasDefault:
        inserted.get(column)?.isOptional ?? (inserted.size === 0 && /^(id|created_at)$/.test(column)),
    };
  });
  const foreignKeys = objectsIn(parts.get("Relationships")?.tokens).map((key) => ({
    name: stringsIn(key.get("foreignKeyName"))[0] ?? "",
    columns: stringsIn(key.get("columns")),
    table: stringsIn(key.get("referencedRelation"))[0] ?? "",
    referenced: stringsIn(key.get("referencedColumns")),
    isUnique: key.get("isOneToOne")?.tokens[0] === "true",
  }));
  return { name, columns, foreignKeys };
}

export function schemaIn(text = ""): Schema {
  const start = text.search(DECLARES_DATABASE);
  const tokens = (start < 0 ? "" : text.slice(start)).match(TOKEN)?.filter((token) => !/^\/[/*]/.test(token));
  const parts = membersOf(objectsIn(tokens)[0]?.get("public"));
  const part = (name: string) => [...membersOf(parts.get(name))];
  return {
    tables: part("Tables")
      .map(([name, member]) => tableOf(name, member))
      .filter(({ columns }) => columns.length > 0),
    views: part("Views").map(([name]) => name),
    functions: part("Functions").map(([name]) => name),
    enums: new Map(part("Enums").map(([name, member]) => [name, stringsIn(member)])),
  };
}
