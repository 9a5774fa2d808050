import { Unappliable } from "./faults.ts";
import type { Migration } from "./replay/migration.ts";
import { FLAWED, type ReplayDatabase, ReplayError, replayFile, type Skipped } from "./replay/replay.ts";
import { retryAfter } from "./replay/retry.ts";
import type { Shadow } from "./shadow/shadow.ts";
import { unavailableExtension } from "./sql/routing.ts";
import { oddCharacterIn, type Statement } from "./sql/statements.ts";
import { nodesOf } from "./sql/tree.ts";

/** A custom setting, once named, stays defined for the rest of the session. */
const NAMES_A_SETTING =
  /set_config"?\s*\(\s*(?!'(search_path|role|request\.jwt[\w.]*)')|\bset\s+(local\s+|session\s+)?"?\w+"?\."?\w+/i;
const GRANTEES = /(\bgrant\s[^;]*?\son\s[^;]*?\sto\s)([^;']*)/gi;
const API_ROLE = /(?<![\w"])"?(anon|authenticated|service_role)"?(?![\w"])/gi;

/** Applies a file of the history, and gives what is skipped of it and of the `earlier` ones. */
export async function applyOld(shadow: Shadow, migration: Migration, earlier: Skipped[]): Promise<Skipped[]> {
  // Supabase let postgres create in these schemas until 2025, so older histories do it.
  shadow.superuser("grant create on schema auth, storage to postgres; savepoint stagewright_file");
  try {
    return await apply(shadow, migration, "old", earlier);
  } catch (error) {
    if (!(error instanceof ReplayError)) {
      throw error;
    }
    shadow.recover("stagewright_file");
    const reason = `${error.message.slice(0, 300)}. The whole file was left out.`;
    return [
      ...earlier,
      { file: migration.name, line: error.line, text: migration.sql, kind: "invalid", reason },
    ];
  } finally {
    shadow.superuser("release stagewright_file");
    shadow.endFile();
  }
}

/** Applies a migration whole, held to what hosted Supabase allows today. */
export async function applyNew(shadow: Shadow, migration: Migration, history: Migration[]): Promise<void> {
  shadow.superuser(
    "set local event_triggers = off; revoke create on schema auth, storage from postgres; set local event_triggers = on",
  );
  try {
    await apply(shadow, migration, "new");
    refuseEarlyEnumUse(migration);
  } catch (error) {
    throw error instanceof ReplayError ? explain(migration, history, error) : error;
  }
  shadow.endFile();
}

async function apply(
  shadow: Shadow,
  migration: Migration,
  standing: "old" | "new",
  earlier: Skipped[] = [],
): Promise<Skipped[]> {
  shadow.tainted ||= NAMES_A_SETTING.test(migration.sql);
  shadow.superuser('set search_path = "$user", public, extensions');
  const database: ReplayDatabase = {
    asPostgres(sql, statement) {
      const run = (): void => shadow.apply(statement ? forShadow(sql, statement) : sql);
      return /\badd\s+value\b/i.test(sql) ? withUsableLabels(shadow, run) : run();
    },
    asSuperuser: (sql) => shadow.superuser(sql),
    control: (sql) => shadow.superuser(sql),
  };
  const own = await replayFile(database, migration, standing);
  const skipped = [...(await retryAfter(database, migration, earlier)), ...own];
  // REASSIGN OWNED and DROP OWNED reach objects by owner, even in a schema that the author can't see.
  const [intact] = shadow.superuser(
    `select count(*) = 4 from pg_catalog.pg_proc where pronamespace = 'gate'::regnamespace and prosecdef
     and proname in ('as_' || proowner::regrole, case proowner::regrole::text when 'postgres' then 'apply' end)`,
  );
  if (intact !== "t") {
    const message = "It drops or reassigns all that a Supabase role owns.";
    throw new ReplayError({ code: FLAWED, message, hint: "Name each object instead." }, 1);
  }
  return skipped;
}

/**
 * Postgres refuses a new enum label until its transaction commits, and the shadow never commits. It knows such a
 * label by its id, so the label gets another. An odd id makes Postgres sort it by its place.
 */
function withUsableLabels(shadow: Shadow, addLabels: () => void): void {
  const [last] = shadow.superuser(
    "select coalesce(max(oid), 0) from pg_catalog.pg_enum where oid < 1000000000",
  );
  addLabels();
  shadow.superuser(
    `update pg_catalog.pg_enum set oid = oid::pg_catalog.int8 * 2 + 1000000001
     where oid > ${last} and oid < 1000000000 and enumtypid <= ${last}`,
  );
}

function forShadow(sql: string, { node }: Statement): string {
  if ("SelectStmt" in node && node.SelectStmt.intoClause) {
    // PL/pgSQL's EXECUTE refuses SELECT INTO, but runs it under EXPLAIN.
    return `explain analyze ${sql}`;
  }
  if ("GrantStmt" in node || "AlterDefaultPrivilegesStmt" in node || "DoStmt" in node) {
    // See the twin roles in observers.sql.
    return sql.replace(
      GRANTEES,
      (_all, head, roles: string) => head + roles.replace(API_ROLE, "$&, granted_$1"),
    );
  }
  return sql;
}

function explain(migration: Migration, history: Migration[], error: ReplayError): Unappliable {
  const { name: file } = migration;
  const { line } = error;
  const place = { object: `${file}:${line}`, file, line };
  const lacking = [...history, migration].flatMap(({ statements }) =>
    statements.flatMap(({ node }) => unavailableExtension(node) ?? []),
  );
  if (lacking.length > 0 && /^(42704|42883|3F000|42P01)$/.test(error.code)) {
    return new Unappliable({
      code: "unproven",
      severity: "review",
      message: `The shadow database lacks ${lacking.join(", ")}, so nothing was probed: ${error.message}.`,
      fix: "Do without the extension, or have a person check the policies.",
      ...place,
    });
  }
  const message =
    error.code === FLAWED
      ? error.message
      : `It doesn't apply: ${error.message.slice(0, 300)}${oddCharacterIn(error.message)}.`;
  return new Unappliable({ code: "broken", severity: "error", message, fix: fixFor(error), ...place });
}

/** The shadow can't show this fault itself, because its whole history is one transaction. */
function refuseEarlyEnumUse(migration: Migration): void {
  const created = nodesOf(migration.statements, "CreateEnumStmt").map((type) =>
    JSON.stringify(type.typeName?.at(-1)),
  );
  const added = new Map<string, string>();
  for (const { node, line } of migration.statements) {
    if ("AlterEnumStmt" in node) {
      const { typeName, newVal, oldVal } = node.AlterEnumStmt;
      const type = JSON.stringify(typeName?.at(-1));
      if (newVal && !oldVal && !created.includes(type)) {
        added.set(newVal, type);
      }
      continue;
    }
    const used = added.size > 0 && nodesOf(node, "A_Const").find(({ sval }) => added.has(sval?.sval ?? "\0"));
    if (used && !/'\s*::\s*text|::\s*text\s*(=|in\b)/i.test(migration.sql)) {
      const message = `The enum value '${used.sval?.sval}' is used in the transaction that adds it, which Postgres refuses.`;
      const hint = "Add the value in one migration and use it in the next.";
      throw new ReplayError({ code: FLAWED, message, hint }, line);
    }
  }
}

function fixFor({ code, message, hint }: ReplayError): string {
  const taken = /^(policy|trigger) (".*") for (?:table|relation) (".*") already exists/.exec(message);
  if (taken) {
    return `Drop it first: drop ${taken[1]} if exists ${taken[2]} on ${taken[3]};`;
  }
  if (/already exists/.test(message)) {
    return "An earlier statement or migration made it. Alter it, or use IF NOT EXISTS or OR REPLACE.";
  }
  if (
    /^must be owner of table (users|identities|sessions|mfa_factors|objects|buckets|messages)$/.test(message)
  ) {
    return "Remove the statement. Supabase owns that table, has RLS on there already, and lets you add only policies and triggers. Keep further columns in a table of your own.";
  }
  if (/direct deletion/.test(message)) {
    return "Remove the statement, and delete files and buckets through the Storage API.";
  }
  if (code === "42501" || code === "2D000") {
    return "A migration runs in one transaction as Supabase's postgres role, which is no superuser. Keep to your own objects, and don't change role or commit.";
  }
  return hint?.slice(0, 300) ?? "Correct the statement on that line, and create what it uses before it.";
}
