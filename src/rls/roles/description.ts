/**
 * What the gate knows of an app's people, as plain data, for checks that use the app in a database of their own.
 * Each function here gives one statement, for a superuser's session on a database that has the same migrations.
 *
 * @example
 * const { roles, sample } = await gate.describe(history);
 * await scratch.query(sampleRowsSql(sample, ann.id));
 * await scratch.query(roleSql(roles[0], ben.id, ann.id));
 * // Ben signs in again, since a role may be a claim of his token.
 */
import { z } from "zod";
import { literal } from "../sql/quote.ts";

/** In a role's `sql`, these stand for its new holder, and for the person whose group they join. */
export const HOLDER = "00000000-0000-4000-8000-00000000000a";
export const PEER = "00000000-0000-4000-8000-00000000000b";

export interface AppRole {
  /** As the app spells it: `admin`, `teacher`. Two groups may each have a role of the same name. */
  name: string;
  /**
   * A `claim` of `app_metadata`; an `address` that a policy names; a row in a `table`; a `column` of the user's
   * profile; or a `membership` of a group, which holds only there.
   */
  storedIn: "claim" | "address" | "table" | "column" | "membership";
  /** The table that holds it, in full: `public.user_roles`, or `auth.users`. */
  object: string;
  /** The tables whose policies were seen to allow its holder more. Empty if only the app's code can tell. */
  opens: string[];
  /** For {@link roleSql}. */
  sql: string;
}

export interface SampleRow {
  /** In full: `public.notes`. */
  table: string;
  /** The id of the sample person whose row it is, or null if it names none. */
  personId: string | null;
  /** `full` has every column filled, `sparse` no optional one, and `status` another value of a closed list. */
  shape: "full" | "sparse" | "status";
  /** Columns of text or JSON with made-up values, whose form only the app's code knows. */
  madeUp: string[];
  /** For {@link sampleRowsSql}. */
  sql: string;
}

/** Two ordinary users, each with rows in every table and a group of their own. Where a row names two, it is these. */
export interface Sample {
  people: { id: string; email: string }[];
  /** Parents first. Any may be left out: a row whose parent is absent is skipped. */
  rows: SampleRow[];
  /** Tables for which no valid row was found. */
  unseeded: string[];
}

export interface AppDescription {
  /** What a user who has only signed up is not. Those that open the most come first. */
  roles: AppRole[];
  sample: Sample;
}

/**
 * Gives a user the role, past the app's triggers and in place of the one that sign-up gave. A membership is of the
 * group that `peerId` is in, or else of any, so a group must exist.
 */
export function roleSql({ sql }: AppRole, userId: string, peerId = userId): string {
  return withoutTriggers([
    sql.replaceAll(HOLDER, z.guid().parse(userId)).replaceAll(PEER, z.guid().parse(peerId)),
  ]);
}

/**
 * Adds the sample's people and rows, past the app's triggers. With `userId`, that user gets the first person's
 * rows and keeps their own profile. A row that clashes with a stored one, or that the tables don't fit, is skipped.
 */
export function sampleRowsSql({ people, rows }: Sample, userId?: string): string {
  const first = people[0]?.id ?? HOLDER;
  const users = people.map(
    ({ id, email }) =>
      `insert into auth.users (id, email, aud, role, email_confirmed_at, created_at)
       values ('${id}', ${literal(email)}, 'authenticated', 'authenticated', now(), now());`,
  );
  const id = userId === undefined ? first : z.guid().parse(userId);
  return withoutTriggers(
    [...users, ...rows.map(({ sql }) => sql)].map(
      (sql) =>
        `begin ${sql.replaceAll(first, id)} exception when integrity_constraint_violation or undefined_column or undefined_table then null; end;`,
    ),
  );
}

function withoutTriggers(statements: string[]): string {
  const [off, on] = ["replica", "origin"].map((mode) => `set local session_replication_role = ${mode};`);
  return `do ${literal(`begin ${off}\n${statements.join("\n")}\n${on} end`)}`;
}
