// An insert that asks for its row back is refused whole if its author may not read that row yet.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { WrittenCall } from "../../preview/builder.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import { type TableRules, triggersMention } from "../world/table-rules.ts";

const SOMEONE = "00000000-0000-4000-8000-0000000000aa";

/**
 * Whether any user may add the row, and none read it: the policies ask who belongs to its id, which nobody does yet,
 * and otherwise only about values that the call spells out.
 */
export async function cannotReadBack(
  call: WrittenCall,
  table: TableRules,
  scratch: ScratchBackend,
): Promise<boolean> {
  const { operation, returnsRows, isWhole, values } = call;
  const policiesOf = (wanted: string) =>
    table.policies.filter(({ command }) => [wanted, "*"].includes(command));
  const spelled = values.flatMap(([name, texts]) => (texts.length === 1 ? [[name, texts[0]] as const] : []));
  const asked = policiesOf("r").flatMap(({ columns }) => columns);
  const isKnown = (column: string) =>
    !triggersMention(table, column) &&
    (column === "id" ? values.every(([name]) => name !== column) : spelled.some(([name]) => name === column));
  if (operation !== "insert" || !returnsRows || !isWhole || !asked.includes("id") || !asked.every(isKnown)) {
    return false;
  }
  const people = table.columns.filter(({ name, isUuid }) => isUuid && values.some(([sent]) => sent === name));
  const row = Object.fromEntries([...people.map(({ name }) => [name, SOMEONE]), ...spelled]);
  const anyOf = (conditions: (string | null)[]) =>
    conditions.map((one) => `(${one ?? false}) is true`).join(" or ") || "false";
  const [adds, reads] = [
    policiesOf("a").map(({ check, using }) => check ?? using),
    policiesOf("r").map(({ using }) => using),
  ];
  const name = identifier(table.name);
  try {
    const [answer] = await scratch.query(`set local role authenticated;
      set local request.jwt.claims = ${literal(JSON.stringify({ sub: SOMEONE, role: "authenticated" }))};
      select (${anyOf(adds)}) and not (${anyOf(reads)}) as "isStuck"
      from jsonb_populate_record(null::public.${name}, ${literal(JSON.stringify(row))}) as ${name}`);
    return answer?.isStuck === true;
  } catch (error) {
    if (error instanceof RequestError && error.status < 500) {
      return false;
    }
    throw error;
  }
}
