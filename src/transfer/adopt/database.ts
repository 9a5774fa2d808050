// Completes an app's migrations, so that a new database comes out like the one that the app was written for.

import { posix } from "node:path";
import type { ReportItem } from "../../api/projects.ts";
import type { Checks } from "../../backend/checks.ts";
import { drizzleNumber, drizzleVersion } from "../../backend/drizzle.ts";
import {
  asHistory,
  MIGRATIONS,
  migrationName,
  nextVersion,
  pathIn,
  STAND_IN,
  sqlFilesIn,
} from "../../backend/migration-files.ts";
import type { Tree } from "../../projects/tree.ts";
import { type Schema, schemaIn, type Table } from "../../rls/app/declared-schema.ts";
import { isSource } from "../../rls/app/queries.ts";
import {
  addColumnSql,
  enumSql,
  foreignKeySql,
  optionalSql,
  ownerCommands,
  ownerOf,
  ownerPolicySql,
  tableSql,
  withoutLaterColumns,
} from "../../rls/app/stand-in-sql.ts";
import type { SqlFile } from "../../rls/index.ts";
import { readSql } from "../../rls/shadow/bootstrap.ts";
import { conflictKeys } from "./conflict-keys.ts";
import { looseSql } from "./loose-sql.ts";
import { listed } from "./wording.ts";

/** Until this day, Supabase granted everything on each new table. */
const LAST_DAY_OF_DEFAULT_GRANTS = "20261029";
const GRANTS_A_TABLE = /\bgrant\s[^;]*?\son\s+(?!function|schema|sequence|all\s+(functions|sequences))/i;
const ADD_A_DUMP =
  "For the real ones, add the output of `supabase db dump` as supabase/schema.sql and import again.";

type Added = { name: string; sql: string };
type Plan = { before: Added[]; after: Added[]; report: ReportItem[]; unguarded: Table[] };

const changed = (message: string): ReportItem => ({ status: "changed", topic: "database", message });

/** What goes before the history gets small versions. If its own are as small, rows of zeros, which sort by length. */
function withPlan(tree: Tree, { before, after }: Plan): Tree {
  const history = sqlFilesIn(tree, MIGRATIONS);
  const hasRoom = BigInt(history[0]?.version ?? before.length + 1) > before.length;
  const early = before.map(({ name, sql }, index) => {
    const place = String(index + 1).padStart(14, "0");
    return hasRoom
      ? { version: place, name, sql }
      : { version: "0".repeat(before.length - index + 14), name, sql };
  });
  const number = drizzleNumber(history.at(-1)?.version ?? "");
  const next = history.length > 0 ? nextVersion(history, 0) : String(before.length + 1).padStart(14, "0");
  const late = after.map((file) => ({ ...file, version: number ? drizzleVersion(number, true) : next }));
  return tree.with(
    Object.fromEntries(
      [...early, ...late].map((file) => [pathIn(MIGRATIONS, file), `${STAND_IN}\n${file.sql.trim()}\n`]),
    ),
  );
}

function startingPlan(tree: Tree, declared: Schema): Plan {
  const history = sqlFilesIn(tree, MIGRATIONS);
  const usesSupabase = history.length > 0 || tree.text("package.json")?.includes("@supabase/");
  const loose = usesSupabase ? looseSql(tree) : [];
  const plan: Plan = { before: [], after: [], report: [], unguarded: [] };
  const all = [...loose, ...history];
  const day = /^20\d{6}/.exec(history[0]?.version ?? "")?.[0];
  const isOld =
    (day && day <= LAST_DAY_OF_DEFAULT_GRANTS) || !all.some(({ sql }) => GRANTS_A_TABLE.test(sql));
  if (isOld && all.length + declared.tables.length > 0) {
    plan.before.push({ name: "default_grants", sql: readSql("default-grants") });
    plan.report.push(
      changed(
        "Added a first migration with the default grants that Supabase gave until October 2026, which the app was written for. Row-level security decides who can read.",
      ),
    );
  }
  if (loose.length > 0) {
    plan.before.push(...loose.map(({ path, sql }) => ({ name: migrationName(posix.basename(path)), sql })));
    plan.report.push(
      changed(
        `Copied ${listed(loose.map(({ path }) => path))} into ${MIGRATIONS}, because no migration creates those tables.`,
      ),
    );
  }
  return plan;
}

/** Of a table that the history uses and the types lack, only the name is known. */
function bareTable(name: string, sql: string): Table {
  const column = (name: string) => ({
    name,
    type: "string",
    isArray: false,
    isNullable: false,
    hasDefault: true,
  });
  const hasOwner = sql
    .split(";")
    .some(
      (statement) =>
        statement.includes(name) && /\buser_id\b/.test(statement) && !/\badd\s+column\b/i.test(statement),
    );
  return {
    name,
    columns: ["id", "created_at", ...(hasOwner ? ["user_id"] : [])].map(column),
    foreignKeys: [],
  };
}

function addTables(
  plan: Plan,
  tables: Table[],
  declared: Schema,
  built: Schema,
  { sql, code }: { sql: string; code: string },
): void {
  const used = new Set(tables.flatMap(({ columns }) => columns.map(({ type }) => type)));
  const enums = [...declared.enums].filter(([name]) => used.has(name) && !built.enums.has(name));
  const early = [...built.enums].filter(([name]) => used.has(name));
  const hasPolicy = ({ name }: Table) =>
    [...sql.matchAll(/\bcreate\s+policy\s[^;]*?\son\s+(?:"?public"?\.)?"?(\w+)/gi)].some(
      ([, on]) => on === name,
    );
  const unguarded = tables.filter((table) => !hasPolicy(table));
  plan.unguarded = unguarded;
  const statements = [
    ...[...enums, ...early].map(([name, labels]) => enumSql(name, labels)),
    ...tables.map((table) => tableSql(withoutLaterColumns(table, sql), declared)),
    ...unguarded.flatMap((table) => {
      const owner = ownerOf(table);
      return owner ? ownerCommands(table, code).map((command) => ownerPolicySql(table, owner, command)) : [];
    }),
  ];
  plan.before.push({ name: "missing_tables", sql: statements.join("\n\n") });
  const { owned = [], closed = [] } = Object.groupBy(unguarded, (table) =>
    ownerOf(table) ? "owned" : "closed",
  );
  const names = (some: Table[]) => listed(some.map(({ name }) => name));
  const { typed = [], bare = [] } = Object.groupBy(tables, (table) =>
    declared.tables.includes(table) ? "typed" : "bare",
  );
  if (typed.length > 0) {
    const guesses = owned.map((table) => `${table.name} (${ownerCommands(table, code).join(", ")})`);
    const policies = owned.length > 0 ? ` As a guess, users reach their own rows in ${listed(guesses)}.` : "";
    plan.report.push(
      changed(
        `No migration creates ${names(typed)}, so they were made from the app's generated types, which say nothing of defaults, triggers, policies or what a delete takes with it.${policies} ${ADD_A_DUMP}`,
      ),
    );
  }
  if (bare.length > 0) {
    const message = `The migrations use ${names(bare)} and nothing says what is in them, so they were made with hardly a column. ${ADD_A_DUMP}`;
    plan.report.push({
      status: "needs_you",
      topic: "database",
      message,
      fix: `Add the columns that the app's code uses to ${names(bare)}, in a migration.`,
    });
  }
  if (closed.length > 0) {
    const message = `Nothing says who may use ${names(closed)}, so for now nobody can.`;
    const fix = `These tables have row-level security and no policy: ${names(closed)}. See how the app uses them, and add the narrowest policies that it needs in a migration.`;
    plan.report.push({ status: "needs_you", topic: "database", message, fix });
  }
}

/** One statement, on one line, and what the report calls it. */
type Detail = { sql: string; kind: keyof typeof DETAILS; what: string };

const DETAILS = {
  column: "Added columns that the app's types have and no migration creates",
  optional:
    "Made optional, since the migrations require them and neither the app's types nor its code know them",
  key: "Added the foreign keys that the app's types name",
  unique: "Made unique, since the app's upserts go by them",
};

/** Where the tables differ from the types, as after changes in the dashboard, and the keys of those that were made here. */
function detailsFor(
  declared: Schema,
  built: Schema,
  made: Table[],
  { sql: history, code }: { sql: string; code: string },
): Detail[] {
  const isTable = (name: string) => declared.tables.some((table) => table.name === name);
  const lacks = ({ columns }: Table, name: string) => !columns.some((other) => other.name === name);
  return declared.tables.flatMap((table): Detail[] => {
    const real = built.tables.find(({ name }) => name === table.name);
    if (!real) {
      return [];
    }
    const added = table.columns
      .filter(({ name }) => lacks(real, name))
      .map((column): Detail => {
        const isUnknownEnum = declared.enums.has(column.type) && !built.enums.has(column.type);
        const known = { ...declared, enums: built.enums };
        const sql = addColumnSql(isUnknownEnum ? { ...column, type: "string" } : column, table, known);
        return { sql, kind: "column", what: `${table.name}.${column.name}` };
      });
    const optional = real.columns
      .filter(
        ({ name, isNullable, hasDefault }) =>
          lacks(table, name) && !isNullable && !hasDefault && !code.includes(name),
      )
      .map(
        ({ name }): Detail => ({
          sql: optionalSql(table.name, name),
          kind: "optional",
          what: `${table.name}.${name}`,
        }),
      );
    const keys = (made.includes(table) ? table.foreignKeys : [])
      .filter((key) => isTable(key.table) && key.referenced[0] === "id")
      .filter((key) => !real.foreignKeys.some(({ columns }) => `${columns}` === `${key.columns}`))
      .map(
        (key): Detail => ({
          sql: foreignKeySql(table, key),
          kind: "key",
          what: `${table.name}.${key.columns}`,
        }),
      );
    const unique = (made.includes(table) ? conflictKeys(table.name, history, code) : []).map(
      ({ columns, sql }): Detail => ({ sql, kind: "unique", what: `${table.name}.${columns}` }),
    );
    return [...added, ...optional, ...keys, ...unique];
  });
}

/** Tries each on the history, and keeps those that apply. */
async function triedDetails(
  plan: Plan,
  details: Detail[],
  history: SqlFile[],
  checks: Checks,
): Promise<Detail[]> {
  const trial = { name: "details", sql: details.map(({ sql }) => sql).join("\n") };
  const { skipped = [] } = details.length > 0 ? await checks.replay([...history, trial]) : {};
  const failureOf = (place: number) =>
    skipped.find(({ file, line }) => file === trial.name && line === place + 1);
  const kept = details.filter((_, place) => !failureOf(place));
  for (const [kind, list] of Map.groupBy(kept, (detail) => detail.kind)) {
    plan.report.push(changed(`${DETAILS[kind]}: ${listed(list.map(({ what }) => what))}.`));
  }
  const failed = details.flatMap(({ what }, place) =>
    failureOf(place) ? `${what} (${failureOf(place)?.reason})` : [],
  );
  if (failed.length > 0) {
    const message = `These could not be made as the app's types have them: ${listed(failed)}. ${ADD_A_DUMP}`;
    plan.report.push({ status: "needs_you", topic: "database", message });
  }
  return kept;
}

function reportLacking(plan: Plan, declared: Schema, built: Schema): void {
  const lacking = [
    ...declared.views.filter((name) => !built.views.includes(name)),
    ...declared.functions.filter((name) => !built.functions.includes(name)),
  ];
  if (lacking.length > 0) {
    const message = `The app's types have views or functions that no migration creates: ${listed(lacking)}. ${ADD_A_DUMP}`;
    const fix = `The database lacks these views or functions: ${listed(lacking)}. Create those that the app's code uses, in a migration.`;
    plan.report.push({ status: "needs_you", topic: "database", message, fix });
  }
}

/** Only adds files. Each starts with a line that says so, and none is applied to the app's original project. */
export async function adoptDatabase(
  tree: Tree,
  typesFile: string | undefined,
  checks: Checks,
): Promise<{ tree: Tree; report: ReportItem[]; unguarded?: Table[] }> {
  const declared = schemaIn(typesFile && tree.text(typesFile));
  const plan = startingPlan(tree, declared);
  const history = () => asHistory(sqlFilesIn(withPlan(tree, plan), MIGRATIONS));
  if (history().length === 0) {
    return { tree, report: [] };
  }
  let built = await checks.replay(history());
  const first = schemaIn(built.types);
  const sql = history()
    .map((file) => file.sql)
    .join(";\n");
  const code = [...tree.files.keys()]
    .flatMap((path) => (isSource(path) && path !== typesFile ? tree.text(path) : []))
    .join("\n");
  const isDropped = (name: string) =>
    new RegExp(
      String.raw`\b(drop\s+table\s+(if\s+exists\s+)?("?public"?\.)?"?${name.replace(/\W/g, ".")}\b)`,
      "i",
    ).test(sql);
  const typed = declared.tables.filter(
    ({ name }) => !first.tables.some((table) => table.name === name) && !isDropped(name),
  );
  const bare = built.missingTables
    .flatMap(({ name }) => /^public\.(\w+)$/.exec(name)?.[1] ?? [])
    .filter((name) => !typed.some((table) => table.name === name))
    .map((name) => bareTable(name, sql));
  if (typed.length + bare.length > 0) {
    addTables(plan, [...typed, ...bare], declared, first, { sql, code });
    built = await checks.replay(history());
  }
  const schema = schemaIn(built.types);
  const details = await triedDetails(
    plan,
    detailsFor(declared, schema, typed, { sql, code }),
    history(),
    checks,
  );
  reportLacking(plan, declared, schema);
  // The newest file must apply whole, and one that the replay got past must not be taken for it.
  const endsBadly = built.skipped.some(
    ({ file, kind }) => file === history().at(-1)?.name && /invalid|flawed/.test(kind),
  );
  if (details.length > 0 || endsBadly) {
    plan.after.push({
      name: "end_of_import",
      sql: ["-- The imported history ends here.", ...details.map((detail) => detail.sql)].join("\n"),
    });
  }
  return { tree: withPlan(tree, plan), report: plan.report, unguarded: plan.unguarded };
}
