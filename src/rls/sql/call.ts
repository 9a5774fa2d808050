import type { Routine } from "../catalog/catalog.ts";
import { identifier, literal } from "./quote.ts";

/** Names its arguments where it can, as the API does, which tells overloads of the same types apart. */
export function callSql(routine: Routine, values: (string | null)[]): string {
  const isNamed = routine.parameters.every(({ name }) => name !== "");
  const list = routine.parameters.map(({ name, type }, place) => {
    const spread = routine.variadic && place === values.length - 1 ? "variadic " : "";
    const label = isNamed ? `${identifier(name)} => ` : "";
    const concrete = type.replace(/^any(array)?\w*/, (_all, array) => (array ? "text[]" : "text"));
    return `${spread}${label}${literal(values[place] ?? null)}::${concrete}`;
  });
  const call = `${routine.sql}(${list.join(", ")})`;
  return routine.procedure ? `call ${call}` : `select (${call})::text limit 2000`;
}
