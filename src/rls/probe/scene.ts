import type { AppUse } from "../app/queries.ts";
import type { Column, Relation } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import type { Fault } from "../faults.ts";
import type { Roles } from "../roles/roles.ts";
import type { Model } from "../seed/model.ts";
import type { Person } from "../seed/people.ts";
import type { RowMaker } from "../seed/row-maker.ts";
import { type Row, readRows, removeRows } from "../seed/rows.ts";
import type { Seeder } from "../seed/seeder.ts";
import type { Failure, Outcome, Shadow } from "../shadow/shadow.ts";
import type { Openings, Operation } from "../sql/openings.ts";

/** A seeded shadow database. */
export interface Scene {
  shadow: Shadow;
  model: Model;
  maker: RowMaker;
  seeder: Seeder;
  openings: Openings;
  /** User A. */
  owner: Person;
  /** User B, once they have rows. */
  neighbour?: Person;
  readonly roles: Roles;
  /** Absent where the app's code wasn't given. */
  app?: AppUse;
  /** Keys of all the rows that were there before any stranger signed up. */
  guarded: Map<Relation, Set<string>>;
  /** Tables that the migrations filled. */
  presets: Set<Relation>;
  /** Tables where a row makes its person an administrator. */
  appointments: Set<Relation>;
  /** The rows that user B lost because each let them into other people's. */
  setAside: Map<Relation, Row[]>;
  /** Tables of which a stranger read a row with no earlier write. */
  readByStrangers: Set<string>;
  /** Made-up rows on which a policy raised an error. */
  failingRows: Set<string>;
  /** What was noticed on the way, other than leaks. */
  notes: Fault[];
  /** Hears of each write that a stranger tries. */
  onWrite?: (outcome: Outcome) => void;
}

/** Something that a person did to a row that isn't theirs. An opening may permit it. */
export interface Reach {
  object: string;
  operation: Operation;
  how:
    | "row"
    | "forged"
    | "under-parent"
    | "as-owner"
    | "unowned"
    | "handed-over"
    | "resigned"
    | "reworded"
    | "unearned"
    | "reserved"
    | "triggered"
    | "hidden"
    | "sent";
  /** False when only rows with particular values were reached. */
  plain: boolean;
  /** The column, or the table behind a view or function. */
  through?: string;
  /** The keys of the rows that were read. */
  rows?: string[];
  /** Set where there is reason to think that it is harmless. */
  severity?: "review" | "warning";
}

/** A table, bucket, view or function that can be probed. */
export interface Target {
  label: string;
  kind: "table" | "bucket" | "view" | "function";
  /** The tables whose rows can change the answer. */
  consults: Set<Relation>;
  /** The SQL that decides. */
  text: string;
  /** For a bucket. */
  isPublic?: boolean;
  /** A quick probe tries only the likeliest form of each statement. With `only`, it may leave the others out. */
  probe(person: Person, depth: "quick" | "full", only?: Operation): Reach[];
  /** A quick probe that is skipped if the policies answer as they did at an earlier one. Not for changed SQL. */
  probeAgain?(person: Person): Reach[];
  /** For a bucket: what the person can do with files at the paths that the app uses. */
  powers?(person: Person): string[];
  /** It can do nothing but give out rows. */
  onlyReads?: boolean;
}

export function isGuarded(scene: Scene, table: Relation, row: Row): boolean {
  return scene.guarded.get(table)?.has(row.key) ?? false;
}

/** Leaves only the strangers' rows in the table. */
export function removeGuarded(scene: Scene, table: Relation): void {
  const guarded = readRows(scene.shadow, table).filter((row) => isGuarded(scene, table, row));
  removeRows(scene.shadow, table, guarded);
}

export function reachKey({ object, operation, how, severity }: Reach): string {
  return `${object} ${operation} ${how}${severity ?? ""}`;
}

/** Sends a write as the person. A trigger that fails for everyone must not hide what the policies allow. */
export function writeAs(scene: Scene, person: Person, object: string, sql: string): Outcome {
  let outcome = scene.shadow.write(person.caller, sql);
  if (outcome.error && isDefect(outcome.error) && failedInTrigger(scene, outcome.error)) {
    scene.notes.push({
      code: "failing_trigger",
      severity: "warning",
      object,
      message: `A trigger fails on a write to ${object}: ${withoutValues(outcome.error)}.`,
      fix: "Correct the trigger's function. The policies were probed without it.",
    });
    outcome = scene.shadow.write(person.caller, sql, false);
  }
  scene.onWrite?.(outcome);
  return noteFailure(scene, person, object, outcome);
}

export function readAs(scene: Scene, person: Person, object: string, sql: string, how?: "anew"): Outcome {
  const outcome = noteFailure(
    scene,
    person,
    object,
    how ? scene.shadow.read(person.caller, sql) : scene.shadow.peek(person.caller, sql),
  );
  if (
    outcome.error &&
    /^2[12]/.test(outcome.error.code) &&
    person.id !== null &&
    !object.startsWith("storage:")
  ) {
    scene.notes.push({
      code: "unproven",
      severity: "review",
      object,
      message: `Reading ${object} fails on the seeded rows: ${withoutValues(outcome.error)}.`,
      fix: "Make its policies safe for any row and any caller: avoid casts that can fail, and use EXISTS or IN for a subquery.",
    });
  }
  return outcome;
}

/** Postgres quotes the offending value in these messages, and it may come from a stored row. */
export function withoutValues({ code, message }: Failure): string {
  if (code.startsWith("P0")) {
    return "a function raised an exception";
  }
  return code.startsWith("22") ? message.replace(/:? *".*/s, "") : message;
}

function noteFailure(scene: Scene, person: Person, object: string, outcome: Outcome): Outcome {
  const { error } = outcome;
  const lacksGrant =
    error?.code === "42501" &&
    person.id !== null &&
    isAboutAnotherObject(scene, object, error) &&
    !failedInTrigger(scene, error);
  const defaulted = lacksGrant ? refusedDefault(scene, object, error) : undefined;
  if (defaulted) {
    scene.notes.push({
      code: "unproven",
      severity: "review",
      object,
      message: `The default of ${defaulted.name} calls a function that users may not execute, so their inserts into ${object} weren't tried. One that gives ${defaulted.name} a value gets past it.`,
      fix: `Grant execute on that function to authenticated. If only the server adds rows, revoke insert on ${object} from anon, authenticated.`,
    });
  } else if (error && (isDefect(error) || lacksGrant)) {
    const recursive = error.code === "42P17" || error.code === "54001";
    scene.notes.push({
      code: "broken",
      severity: "error",
      object,
      message: `A policy of ${object} fails when used: ${recursive ? "infinite recursion" : error.message}.`,
      fix: recursive
        ? "A policy can't query its own table, even through another table's policy. Move the lookup into a helper and call that: create function public.is_member(team uuid) returns boolean language sql stable security definer set search_path = '' as $$ select exists (select from public.members where team_id = team and user_id = auth.uid()) $$;"
        : "A policy runs with the caller's rights. Correct the names it uses, grant execute on its functions, and take the caller's details from auth.jwt(), not auth.users.",
    });
  }
  return outcome;
}

/** The column whose default, and no policy, calls the function that was refused. */
function refusedDefault({ model }: Scene, object: string, { message }: Failure): Column | undefined {
  const name = /^permission denied for function (.*)/.exec(message)?.[1];
  const table = model.tables.find(({ label }) => label === object);
  return name && table && !model.mentions.ofPolicies(table).words.has(name)
    ? table.columns.find((column) => wordsIn(column.default ?? "").has(name))
    : undefined;
}

/** A refusal of the probed table is a denial. A refusal of something its policy uses is a fault. */
function isAboutAnotherObject({ model }: Scene, object: string, { message }: Failure): boolean {
  const [, kind, name] = /^permission denied for (function|schema|table) (.*)/.exec(message) ?? [];
  const table = object.startsWith("storage:")
    ? model.objects
    : model.tables.find(({ label }) => label === object);
  return table !== undefined && kind !== undefined && !(kind === "table" && name === table.name);
}

/** An error in the SQL itself, as opposed to a refusal or a bad value. */
export function isDefect({ code, message }: Failure): boolean {
  return /^(42(?!501|8C9)|54001|3F000|2F005)/.test(code) || message.startsWith("hosted Supabase");
}

/** A policy, a grant or the author's own RAISE said no. Any other error proves nothing. */
export function isRefusal(failure: Failure): boolean {
  return (
    !isDefect(failure) && (/^(42501|P0|428C9)/.test(failure.code) || /^[^\n]* at RAISE/.test(failure.context))
  );
}

export function failedInTrigger(scene: Scene, { context }: Failure): boolean {
  return scene.model.catalog.routines.some(
    ({ name, returns }) => returns === "trigger" && context.includes(`${name}()`),
  );
}
