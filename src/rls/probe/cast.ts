import { isReachable, type Relation } from "../catalog/catalog.ts";
import { ADMINISTRATOR, ROLE_LIST } from "../names.ts";
import { Roles } from "../roles/roles.ts";
import { type Model, SENDS_REQUEST } from "../seed/model.ts";
import { metadataKeys, type Person, signUp, visitor, withClaims } from "../seed/people.ts";
import { preventRings } from "../seed/rings.ts";
import { RowMaker } from "../seed/row-maker.ts";
import { readRows } from "../seed/rows.ts";
import { Seeder } from "../seed/seeder.ts";
import { seedVault } from "../seed/vault.ts";
import { ADMIN, type Shadow } from "../shadow/shadow.ts";
import { Versions } from "../shadow/versions.ts";
import type { Openings } from "../sql/openings.ts";
import { giveUsersId, keysTakenForUsers } from "./profile-keys.ts";
import { type Scene, withoutValues } from "./scene.ts";

export interface Strangers {
  visitor: Person;
  /** Has a row in every table, and a group of their own. */
  settled: Person;
  /** Has only signed up. */
  newcomer: Person;
}

const SEEDED_PLATFORM = /^(auth|vault|storage|realtime|cron)\./;

/** Deleting a parent must show what the policies allow, not that it has children. */
const LIFT_RESTRICTIONS = `
  select format('alter table %s disable trigger %I', tgrelid::regclass, tgname) from pg_trigger
  where tgisinternal and tgfoid in ('"RI_FKey_noaction_del"'::regproc, '"RI_FKey_restrict_del"'::regproc,
    '"RI_FKey_noaction_upd"'::regproc, '"RI_FKey_restrict_upd"'::regproc)`;

/** Seeds user A's rows, marks all rows so far as guarded, and then lets the strangers in. */
export function setScene(shadow: Shadow, model: Model, openings: Openings): [Scene, Strangers] {
  const tables = model.catalog.relations.filter(({ kind }) => kind === "table");
  shadow.versions = new Versions(tables, isolatedAmong(model, tables));
  const maker = new RowMaker(shadow, model);
  const seeder = new Seeder(shadow, model, maker);
  shadow.superuser(["set local event_triggers = off", ...shadow.superuser(LIFT_RESTRICTIONS)].join(";"));
  seeder.trimSeedData();
  preventRings(shadow, model);
  const presets = new Set(model.tables.filter((table) => readRows(shadow, table).length > 0));
  const profiles = model.tables.filter((table) => model.namesPeople(table));
  const keys = keysTakenForUsers(model);
  const settle = (name: string, rank: number) => {
    const person = signUp(shadow, model, name, rank);
    person.partner = signUp(shadow, model, name, rank + 1);
    for (const each of keys.length > 0 ? [person.partner, person] : [person.partner]) {
      seeder.seed(each, profiles);
      giveUsersId(shadow, keys, each);
    }
    const failures = seeder.seed(person);
    return { person: withGroupClaims(model, person), failures, signUpFailure: person.failure };
  };

  // Some apps make their first user an administrator, which user A must not be.
  signUp(shadow, model, "the first user", 1);
  const { person: owner, failures, signUpFailure } = settle("user A", 2);
  seeder.raiseFigures(owner, readPastPolicies(model));
  seeder.seedVariants(owner);
  seedVault(shadow, model, owner);
  const guarded = new Map(
    [
      ...model.tables,
      ...model.catalog.relations.filter(({ kind, label }) => kind === "table" && SEEDED_PLATFORM.test(label)),
    ].map((table) => [table, new Set(readRows(shadow, table).map(({ key }) => key))]),
  );
  const namesAdministrators = (table: Relation): boolean =>
    model.owningLinks(table).length === 1 &&
    !model.isProfile(table) &&
    model
      .watchedColumns(table)
      .some((column) => maker.choices(table, column).some((value) => ADMINISTRATOR.test(value ?? "")));
  const isRoleList = (table: Relation): boolean =>
    model.isTrusted(table) &&
    (ROLE_LIST.test(table.name) || namesAdministrators(table)) &&
    model.people(table).length > 0;
  const scene: Scene = {
    shadow,
    model,
    maker,
    seeder,
    openings,
    owner,
    guarded,
    presets,
    get roles() {
      return roles;
    },
    appointments: new Set(model.tables.filter(isRoleList)),
    setAside: new Map(),
    failingRows: new Set(),
    readByStrangers: new Set(),
    notes: [],
  };

  for (const [table, failure] of failures) {
    // With no permissive policy, Postgres refuses every row: there is nothing to try.
    if (isReachable(table) && table.rls && table.policies.some(({ permissive }) => permissive)) {
      scene.notes.push({
        code: "unproven",
        severity: "review",
        object: table.label,
        message: `No valid row could be made for ${table.label}, so its policies weren't tried: ${withoutValues(failure)}.`,
        fix: "Give the column a default that meets the constraint, or have a person check the policies.",
        evidence: table.policies.map(({ text }) => text),
      });
    }
  }
  if (signUpFailure) {
    const isDefect = /^(42|3F)/.test(signUpFailure.code) && signUpFailure.code !== "42704";
    scene.notes.push({
      code: isDefect ? "broken" : "failing_trigger",
      severity: isDefect ? "error" : "warning",
      object: "auth.users",
      message: `A trigger on auth.users fails at sign-up: ${withoutValues(signUpFailure)}.`,
      fix: "Correct the trigger's function: name tables with their schema, and allow for missing metadata.",
    });
  }
  const settled = settle("user B", 4).person;
  const newcomer = signUp(shadow, model, "user B", 6);
  seeder.adopt(newcomer);
  giveUsersId(shadow, keys, newcomer);
  scene.neighbour = settled;
  const roles: Roles = new Roles(scene, newcomer);
  shadow.write(ADMIN, "delete from net.http_request_queue");
  return [scene, { visitor: visitor(), settled, newcomer }];
}

/** The tables that a view or a definer's function may work an answer out from. */
function readPastPolicies({ catalog, mentions, tables }: Model): Relation[] {
  const texts = [
    ...catalog.routines.flatMap(({ definer, returns, body }) =>
      definer && !/^(boolean|trigger)$/.test(returns) ? body : [],
    ),
    ...catalog.relations.flatMap(({ invoker, definition }) => (invoker ? [] : definition)),
  ];
  const read = mentions.closure(texts.join("\n")).tables;
  return tables.filter((table) => read.includes(table));
}

/** The tables whose writes set off no trigger, rule or cascade, and call no function that writes. */
function isolatedAmong(model: Model, tables: Relation[]): Relation[] {
  const parents = new Set(tables.flatMap(({ foreignKeys }) => foreignKeys.map(({ parent }) => parent)));
  const hasHeirs = tables.some(({ inherits }) => inherits);
  const called = [
    ...tables.flatMap(({ policies, columns, checks }) => [
      ...policies.map(({ text }) => text),
      ...columns.map((column) => column.default),
      ...checks.map(({ expression }) => expression),
    ]),
    ...Object.values(model.catalog.types).flatMap(({ checks }) => checks),
  ];
  const { routines, text } = model.mentions.closure(called.join("\n"));
  return hasHeirs || SENDS_REQUEST.test(text) || routines.some((routine) => model.mayWrite(routine))
    ? []
    : tables.filter(({ platform, sql, triggers }) => !platform && triggers.length === 0 && !parents.has(sql));
}

/** Apps that keep a tenant's id in the token get one: each person's own. */
function withGroupClaims(model: Model, person: Person): Person {
  const claims: Record<string, unknown> = {};
  for (const table of model.tables) {
    const keys = metadataKeys(model.mentions.ofPolicies(table).text);
    for (const { columns } of model.links(table).filter(({ kind }) => kind !== "person")) {
      const [name = ""] = columns;
      if (keys.includes(name)) {
        claims[name] = person.rows.get(table)?.[name];
      }
    }
  }
  return withClaims(person, {
    ...claims,
    app_metadata: { ...claims, ...(person.caller.claims.app_metadata as object) },
  });
}
