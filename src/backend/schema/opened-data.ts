import { loadModule } from "libpg-query";
import type { Finding, SqlCheckResult } from "../../rls/index.ts";
import { declaredIn } from "../../rls/sql/openings.ts";

/** A declaration silences the gate, so one on what the app already has is the owner's to make. */
export async function withOpenedData(
  result: SqlCheckResult,
  before: () => Promise<SqlCheckResult>,
): Promise<SqlCheckResult> {
  await loadModule();
  const declared = [...declaredIn(result.recordedSql ?? "")].filter(([, list]) => list.length > 0);
  const { grid = [], tables = [] } = declared.length > 0 ? await before() : {};
  const existing = new Set([
    ...grid.map(({ object }) => object),
    ...tables.flatMap(({ name, columns }) => [name, ...columns.map((column) => `${name}.${column.name}`)]),
  ]);
  const findings = declared.flatMap(([name, list]): Finding[] => {
    const object = [name, name.toLowerCase(), `public.${name}`].find((each) => existing.has(each));
    const message = `This declares ${list.join(", ")} on ${object}, which the app has already, and so on the data that it holds.`;
    const fix = "Approve it only if that data is meant to be open in this way.";
    return object ? [{ code: "sensitive", severity: "review", object, message, fix }] : [];
  });
  return findings.length > 0
    ? { ...result, verdict: "review", findings: [...findings, ...result.findings] }
    : result;
}
