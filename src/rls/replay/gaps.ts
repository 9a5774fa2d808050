import { wordsIn } from "../catalog/mentions.ts";
import type { Finding, ReplayReport } from "../schemas.ts";
import type { Migration } from "./migration.ts";
import type { Skipped } from "./replay.ts";

const DECIDES_ACCESS =
  /\b(create\s+(or\s+replace\s+)?(\w+\s+)?(table|view|function|procedure|trigger|rule)|(create|alter)\s+policy|row\s+level\s+security|grant)\b/i;
const CREATES =
  /\b(?:create\s+(?:or\s+replace\s+)?(?:\w+\s+)?(?:table|view|sequence|index)\s+(?:if\s+not\s+exists\s+)?|rename\s+to\s+)((?:"[^"]+"|[\p{L}\w.$])+)/giu;
const PLATFORM = /^(auth|storage|realtime|vault|cron|net|pgsodium|pgmq|graphql|supabase_\w+|extensions)\./;
export const NOT_TRIED = "so nothing about it was tried.";
const FIXES: Record<Skipped["kind"], string> = {
  repeat:
    "Remove the statement, or use IF NOT EXISTS, IF EXISTS or OR REPLACE, so that a new database can be built.",
  needs_rows: "Move the statement to supabase/seed.sql, or make it do nothing where the rows are absent.",
  refused: "Hosted Supabase refuses it too. Remove the statement.",
  role: "Remove the change of role.",
  missing: "Add what was made in the dashboard to the migrations: `supabase db pull` writes it.",
  invalid: "Correct or remove the statement.",
  flawed: "Correct or remove the statement.",
};

const bare = (name: string): string => name.replaceAll('"', "").split(".").at(-1)?.toLowerCase() ?? "";

/** The bare names, in lower case, of the relations that the SQL sets out to make. */
export function createdIn(sql: string): Set<string> {
  return new Set([...sql.matchAll(CREATES)].map(([, name = ""]) => bare(name)));
}

/** What a replay left out. `existing` has the full name of each table that is there in the end. */
export function reportOf(skipped: Skipped[], files: Migration[], existing: Set<string>): ReplayReport {
  const sources = skipped.some(({ missingTable }) => missingTable) ? files : [];
  const created = createdIn(sources.map(({ sql }) => sql).join(";\n"));
  const missing = new Map<string, ReplayReport["missingTables"][number]>();
  for (const { missingTable, kind, file, line } of skipped) {
    const name = missingTable?.includes(".") ? missingTable : `public.${missingTable}`;
    const isKnown = created.has(bare(name)) || existing.has(name) || PLATFORM.test(name) || missing.has(name);
    if (missingTable && kind === "missing" && !isKnown) {
      missing.set(name, { name, file, line });
    }
  }
  return {
    skipped: skipped.map(({ file, line, kind, reason }) => ({ file, line, kind, reason })),
    missingTables: [...missing.values()],
  };
}

/**
 * A finding for each gap. A skipped statement that decides access may be in force in production, and is
 * unproven. Under a new `migration` that holds only for a table that is lost or that the migration names.
 */
export function gapFindings(
  skipped: Skipped[],
  { missingTables }: ReplayReport,
  files: Migration[],
  migration?: Migration,
): Finding[] {
  const named = wordsIn(migration?.sql ?? "");
  const isReported = ({ missingTable }: Skipped): boolean =>
    missingTables.some(({ name }) => name === missingTable || name === `public.${missingTable}`);
  const isUnproven = (each: Skipped): boolean => {
    const table = /\b(?:on|table)\s+(?:"?\w+"?\.)?"?(\w+)/i.exec(each.text)?.[1]?.toLowerCase() ?? "";
    const concernsMigration = !migration || named.has(table) || /\bcreate\s+table\b/i.test(each.text);
    const isBlock = each.statement !== undefined && "DoStmt" in each.statement.node;
    const mayHaveRun = each.kind === "refused" ? isBlock : each.kind !== "repeat";
    return mayHaveRun && !isReported(each) && DECIDES_ACCESS.test(each.text) && concernsMigration;
  };
  // In the newest file, with nothing amiss before it, a fault is likelier a mistake than a trace of the dashboard.
  const isMistake = (each: Skipped): boolean =>
    each.kind === "flawed" ||
    (each.file === files.at(-1)?.name &&
      each === skipped.find(({ kind }) => kind === "missing" || kind === "invalid") &&
      each.statement !== undefined &&
      !each.missingTable &&
      !files.some(({ sql }) =>
        /\bcreate\s+extension\b[^;]*(postgis|pgmq|pgroonga|jsonschema|hashids)/i.test(sql),
      ));
  return [
    ...missingTables.map(
      ({ name, file, line }): Finding => ({
        code: "unproven",
        severity: "review",
        object: name,
        message: `${name} is used, but no migration creates it, ${NOT_TRIED}`,
        fix: FIXES.missing,
        file,
        line,
      }),
    ),
    ...skipped.map((each): Finding => {
      const { file, line, kind, reason } = each;
      const finding = { object: `${file}:${line}`, fix: FIXES[kind], file, line };
      if (!migration && isMistake(each)) {
        const message = kind === "flawed" ? reason : `It doesn't apply: ${reason}`;
        return { ...finding, code: "broken", severity: "error", message };
      }
      return isUnproven(each)
        ? {
            ...finding,
            code: "unproven",
            severity: "review",
            message: `Not applied, so not tried: ${reason}`,
          }
        : {
            ...finding,
            code: "history_skipped",
            severity: "warning",
            message: `Skipped: ${reason}`,
            ...(migration && { inHistory: true }),
          };
    }),
  ];
}
