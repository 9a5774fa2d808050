import { loadModule } from "libpg-query";
import { RequestError } from "../../platform/errors.ts";
import type { Backend, Comparison } from "../backend.ts";
import type { Checks } from "../checks.ts";
import type { HostedState } from "../environments/environments.ts";
import { asHistory, type MigrationFile, migrationName, STAND_IN } from "../migration-files.ts";
import { digestOf, openingsFile } from "../schema/compare.ts";
import { printedRows } from "./printed-rows.ts";
import type { RemoteProject } from "./remote-project.ts";
import { hostedSchema } from "./schema.ts";
import { scratchHistory } from "./scratch-history.ts";

type Address = { url: string; anonKey: string };

async function changedSince(files: MigrationFile[], { migrations }: HostedState): Promise<MigrationFile[]> {
  await loadModule();
  return files.filter(({ version, sql }) => version in migrations && migrations[version] !== digestOf(sql));
}

async function compare(
  remote: RemoteProject,
  state: HostedState,
  checks: Checks,
  files: MigrationFile[],
  signal?: AbortSignal,
): Promise<Comparison> {
  const schema = await hostedSchema(remote);
  const tracked = await remote.tracked(files);
  // Supabase once chose the versions. Such a migration has the file's own in its name.
  const isHeld = (file: MigrationFile) =>
    tracked.some(
      ({ version, name }) =>
        version === file.version || name === `${migrationName(file.name)}_${file.version}`,
    );
  const isStandIn = ({ sql }: MigrationFile) => sql.startsWith(STAND_IN);
  const held = files.filter(isHeld);
  // An import's guesses must not reach the app's original project, which has the real thing.
  const isOriginal =
    files.some(isStandIn) &&
    !held.some(isStandIn) &&
    (await checks.endState([schema], signal)).tables?.length !== 0;
  return {
    history: [schema, await openingsFile(held, checks, signal)],
    waiting: files.filter((file) => !isHeld(file) && !(isOriginal && isStandIn(file))),
    changed: await changedSince(held, state),
    ahead: tracked
      .filter(({ version }) => version in state.migrations && !files.some((file) => file.version === version))
      .map(({ version, name }) => `${version}_${name}`),
  };
}

/** A project in the owner's Supabase account. What it holds is read from it, because git may not know. */
export function hostedBackend(
  { url, anonKey }: Address,
  remote: RemoteProject,
  state: HostedState,
  checks: Checks,
): Backend {
  const query: Backend["query"] = async (sql, options) => ({
    rows: await (options?.asText ? printedRows((text) => remote.query(text), sql) : remote.query(sql)),
  });
  return {
    mode: "oauth",
    hosted: { url, anonKey },
    query,
    aside: {
      query,
      // The Management API keeps no cursor, so one moment's rows take one query.
      async *pages(columns, from) {
        const rows = await remote.query(
          `select to_json(array[${columns.map((column) => `(${column})::text`)}]) as line from ${from}`,
        );
        yield rows.map(({ line }) => line as (string | null)[]);
      },
    },
    compare: (files, signal) => compare(remote, state, checks, files, signal),
    scratchHistory: (files) => scratchHistory(remote, files),
  };
}

/** A hosted project known only by its URL and public key. Its owner runs the migrations, and says so. */
export function pasteBackend({ url, anonKey }: Address, state: HostedState): Backend {
  function unreadable(): never {
    const message =
      "A URL and a public key can't read this database. Use Supabase's dashboard, or connect your account.";
    throw new RequestError(409, "not_readable", message);
  }
  const query = async () => unreadable();
  return {
    mode: "paste",
    hosted: { url, anonKey },
    query,
    aside: { query, pages: unreadable },
    async compare(files) {
      const { held = [], waiting = [] } = Object.groupBy(files, ({ version }) =>
        version in state.migrations ? "held" : "waiting",
      );
      const ahead = Object.keys(state.migrations).filter(
        (version) => !files.some((file) => file.version === version),
      );
      return { history: asHistory(held), waiting, changed: await changedSince(held, state), ahead };
    },
    scratchHistory: async (files) => asHistory(files),
  };
}
