import type { AppQuery } from "../../app/queries.ts";
import type { Column, Relation, Routine } from "../../catalog/catalog.ts";
import { BACK_OFFICE, ROLE_COLUMN, squeezed } from "../../names.ts";
import type { Scene } from "../scene.ts";

/** The app's inserts and updates of a table, by who makes them. */
export interface Writers {
  user: AppQuery[];
  staff: AppQuery[];
  /** With the service key, or with the user's own rights. */
  server: AppQuery[];
}

/** Undefined where the app's code wasn't given. */
export function writersOf(scene: Scene, table: Relation): Writers | undefined {
  const writes = ({ kind, name, operation }: AppQuery): boolean =>
    kind === "table" && name === table.name && (operation === "insert" || operation === "update");
  const asCaller = scene.app?.queries.filter(writes) ?? [];
  // A framework's server function that keeps the user's rights is part of their page.
  const isOnServer = ({ place }: AppQuery): boolean => /^supabase\/functions\/|\.server\./.test(place);
  const inBrowser = asCaller.filter((query) => !isOnServer(query));
  return (
    scene.app && {
      user: inBrowser.filter((query) => !isForStaff(scene, query)),
      staff: inBrowser.filter((query) => isForStaff(scene, query)),
      server: [...scene.app.serverQueries.filter(writes), ...asCaller.filter(isOnServer)],
    }
  );
}

/** A page is staff's if its path has the name of their role. A seller's or a driver's name is in customers' pages too. */
export function isForStaff({ roles, model }: Scene, { place }: Pick<AppQuery, "place">): boolean {
  // Only the pages may ask for a flag such as `is_admin`.
  const flags = model.tables
    .filter((table) => model.isProfile(table))
    .flatMap(({ columns }) => columns.filter(({ name }) => ROLE_COLUMN.test(name)));
  const names = [...roles.staff, ...flags].flatMap(({ name }) => BACK_OFFICE.exec(name.toLowerCase()) ?? []);
  return names.some((name) => place.toLowerCase().includes(name));
}

/** A user's page hands the column to a function that is named for its table, as in `updateProfile({ muted })`. */
export function isHandedOn(scene: Scene, table: Relation, column: Column): boolean {
  const stem = squeezed(table.name).replace(/s$/, "");
  return !!scene.app?.edits.some(
    (edit) =>
      edit.fields.includes(column.name) && squeezed(edit.callee).includes(stem) && !isForStaff(scene, edit),
  );
}

export function callsIn({ app }: Scene, { name }: Routine): AppQuery[] {
  return app?.queries.filter((query) => query.kind === "function" && query.name === name) ?? [];
}

/** The constants that the app's updates put in a column. */
export function statesGiven({ app }: Scene, table: Relation, column: Column): string[] {
  return [...(app?.queries ?? []), ...(app?.serverQueries ?? [])]
    .filter(({ name, operation }) => name === table.name && operation === "update")
    .flatMap((query) => constantIn(query, column.name) ?? []);
}

/** The text, or `true`, that the query is seen to send. */
export function constantIn({ values }: AppQuery, column: string): string | undefined {
  const source = values?.[column] ?? "";
  return source === "true" ? source : /^(['"`])([^'"`$]*)\1$/.exec(source)?.[2];
}

/** Whether the query is seen to give the column a value. An insert that only repeats its default, `start`, gives none. */
export function sends({ values, operation }: AppQuery, column: string, start: string | undefined): boolean {
  const sent = values?.[column]?.replace(/^['"`]|['"`]$/g, "");
  return sent !== undefined && !(operation === "insert" && sent === (start ?? "null"));
}
