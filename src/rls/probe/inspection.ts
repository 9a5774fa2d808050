import { grantedColumns, isReachable, mightAllow, type Relation, type Routine } from "../catalog/catalog.ts";
import { literalsIn, withoutComments, wordsIn } from "../catalog/mentions.ts";
import type { Fault } from "../faults.ts";
import { sensitiveAmong } from "../names.ts";
import type { Model } from "../seed/model.ts";
import { daysFromNow } from "../seed/values.ts";
import { type Openings, permits } from "../sql/openings.ts";
import { identifier } from "../sql/quote.ts";
import { trustedAddresses } from "./addresses.ts";

/** What differs between the shadow and a real project, or is the caller's to choose. */
const UNREPEATABLE =
  /\b(session_user|current_(database|catalog|query)|inet_(client|server)_\w+|version\(\)|pg_(stat_\w+|roles|namespace|proc|class|cursors|settings|postmaster_start_time|backend_pid|current_xact_id)\b|to_reg\w+|txid_current|random\(\))|request\.(headers?|cookies?|method|path)|current_setting\('(server_version|application_name|port|cluster_name)/i;
/** As a statement of its own, and so not `update profiles set role = …`. */
const CHANGES_ROLE =
  /(?:(?:[;$]|\b(?:begin|then|else|loop))\s*|')(?:set\s+(?:local\s+|session\s+)?|reset\s+)"?(?:role|session[\s_]+authorization)\b|set_config\s*\(\s*'+(?:role|session_authorization)'/i;

/** The faults that the catalog shows without a probe. */
export function* inspect(model: Model, openings: Openings): Generator<Fault> {
  const { relations, routines } = model.catalog;
  for (const relation of relations) {
    const object = relation.label;
    if (isReachable(relation) && !relation.rls && /table|foreign/.test(relation.kind)) {
      yield {
        code: relation.label.startsWith("storage.") ? "storage" : "rls_off",
        severity: "error",
        object,
        message: `${object} has no row-level security, so anyone with a grant reaches every row.`,
        fix: `alter table ${relation.sql} enable row level security; then add a policy for each command the app needs.${relation.isPartition ? " A partition needs this itself." : ""}`,
        evidence: (["anon", "authenticated"] as const).flatMap((role) =>
          relation.privileges[role].map((command) => `${role} ${command}`),
        ),
      };
    }
    yield* unrepeatable(object, model.mentions.ofPolicies(relation).text);
    const role = permits(openings, object, "read", false) ? "anon" : "authenticated";
    const readers = ([role, "authenticated"] as const).filter((each) => mightAllow(relation, each, "select"));
    const shown = readers.flatMap((each) => grantedColumns(relation, each, "select"));
    yield* sensitiveColumns(relation, shown, readers, openings);
    if (!relation.platform && relation.rls && isReachable(relation)) {
      yield* advice(model, relation);
    }
  }
  for (const { label, signature } of routines.filter(
    (routine) => !routine.fixedSearchPath && routine.definer,
  )) {
    const fix = `alter function ${signature} set search_path = ''; and name each table with its schema.`;
    yield warning(
      "mutable_search_path",
      label,
      `${label} runs as its owner with the caller's search_path.`,
      fix,
    );
  }
  yield* trustedAddresses(model);
  yield* routines.filter(changesRole).map(roleChange);
  for (const routine of routines) {
    yield* sensitiveColumns(routine, routine.outputs, routine.callableBy, openings);
  }
  yield* unusedOpenings(
    openings,
    [
      ...[...relations, ...routines].map(({ label }) => label),
      ...relations.flatMap(({ label, columns }) => columns.map(({ name }) => `${label}.${name}`)),
    ],
    "others",
  );
}

/** Buckets are known only once the rows have been read. */
export function unusedOpenings(openings: Openings, labels: string[], among: "buckets" | "others"): Fault[] {
  const fix =
    "Name a table, view or function (posts, public.posts) or a bucket (storage:avatars), and for self_set a column (profiles.plan).";
  return [...openings]
    .filter(
      ([object, list]) =>
        list.length > 0 &&
        (!labels.includes(object) ||
          list.includes("self_set") !==
            labels.includes(object.replace(/\.[^.]*$/, "").replace(/^storage:.*/, ""))) &&
        object.startsWith("storage:") === (among === "buckets"),
    )
    .map(([object]) =>
      warning(
        "unused_opening",
        object,
        `An opening is declared for ${object}, which doesn't exist or takes no such opening.`,
        fix,
      ),
    );
}

/** SQL that can tell the shadow from production, or today from next year, may behave well only here. */
export function* unrepeatable(object: string, text: string): Generator<Fault> {
  const usesClock = /\b(now\(\)|current_(date|timestamp)|clock_timestamp)/i.test(text);
  const laterDate =
    usesClock &&
    literalsIn(text).some(
      (value) => /^\d{4}-\d\d-\d\d/.test(value) && value > daysFromNow(0) && value < "2200",
    );
  const cause = UNREPEATABLE.exec(text)?.[0] ?? (laterDate ? "a date that is yet to come" : undefined);
  if (cause) {
    yield {
      code: "unproven",
      severity: "review",
      object,
      message: `Access to ${object} depends on ${cause}, so what the probes saw may not hold in production.`,
      fix: "Decide by auth.uid(), auth.jwt() and stored rows only.",
    };
  }
}

/** Probes run where Postgres forbids a change of role. Supabase's API doesn't, except in a definer function. */
function changesRole({ definer, definition }: Routine): boolean {
  const [header = ""] = definition.split(/^AS \$/m);
  // Dashes in a string begin a comment if the string is executed, and hide nothing if it isn't.
  const readings = [definition.replace(/--.*|\/\*[\s\S]*?\*\//g, " "), withoutComments(definition)];
  return !definer && (/^ SET role TO /m.test(header) || readings.some((code) => CHANGES_ROLE.test(code)));
}

function roleChange({ label }: Routine): Fault {
  return {
    code: "bypass",
    severity: "error",
    object: label,
    message: `${label} changes the session's role. The API's session may become service_role, which ignores RLS.`,
    fix: "Remove the change of role. Where more rights are needed, use a SECURITY DEFINER function that checks auth.uid().",
  };
}

function sensitiveColumns(
  object: Relation | Routine,
  columns: { name: string; type: string }[],
  readers: string[],
  openings: Openings,
): Fault[] {
  const shown = permits(openings, object.label, "read", true) ? [...new Set(columns)] : [];
  return sensitiveAmong(shown).map(({ name }) => ({
    code: "sensitive",
    severity: "review",
    object: `${object.label}.${name}`,
    message: `The opening on ${object.label} shows its column ${name} to strangers.`,
    fix:
      "body" in object
        ? `Leave ${name} out of what ${object.label} returns.`
        : `Move ${name} to a private table, or revoke select on ${object.sql} from anon, authenticated and grant select on the other columns.`,
    evidence: readers,
  }));
}

function* advice(model: Model, table: Relation): Generator<Fault> {
  const { label, sql, policies, indexes } = table;
  if (policies.length === 0 && !table.isPartition) {
    const fix = "That is safe. If the app uses the table, add a policy for each command it needs.";
    yield warning("no_policy", label, `${label} has RLS and no policy, so the app can't use it.`, fix);
  }
  const words = wordsIn(policies.map(({ text }) => text).join("\n"));
  for (const [column = ""] of model.links(table).map(({ columns }) => columns)) {
    if (words.has(column) && !indexes.some(({ columns }) => columns[0] === column)) {
      const message = `A policy of ${label} filters on ${column}, which has no index.`;
      yield warning("missing_index", label, message, `create index on ${sql} (${identifier(column)});`);
    }
  }
}

function warning(code: Fault["code"], object: string, message: string, fix: string): Fault {
  return { code, severity: "warning", object, message, fix };
}
