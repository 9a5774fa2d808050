import { RequestError } from "../../platform/errors.ts";
import { commitOnHead } from "../../projects/versions.ts";
import type { SqlFile } from "../../rls/index.ts";
import { type Checks, describeFindings, hashOf } from "../checks.ts";
import type { Connection } from "../connections.ts";
import {
  asHistory,
  MIGRATIONS,
  type MigrationFile,
  migrationName,
  pathIn,
  STAND_IN,
} from "../migration-files.ts";
import type { MigrationLedger } from "../migration-ledger.ts";
import { checkPublicKey } from "../paste.ts";
import { hostedTarget, openingsFile } from "./hosted-backend.ts";
import type { RemoteProject } from "./remote-project.ts";
import { hostedSchema } from "./schema.ts";

/** It holds the old version, so that a replay that was cut short knows its own work. */
function replayName({ name, version }: MigrationFile): string {
  return `${migrationName(name)}_${version}`;
}

/** A replay may neither leak nor destroy what the hosted project already holds. */
async function gateReplay(checks: Checks, hosted: SqlFile[], missing: MigrationFile[]): Promise<void> {
  const before = await checks.endState(hosted);
  const after = await checks.endState([...hosted, ...asHistory(missing)]);
  const old = new Set(before.findings.map(({ code, object }) => `${code} ${object}`));
  // Supabase runs each file whole, and would stop at what the shadow skipped.
  const skipped = new Set(after.replay?.skipped.map(({ file, line }) => `${file}:${line}`));
  const faults = after.findings.filter(
    ({ severity, code, object }) =>
      (severity === "error" || skipped.has(object)) && !old.has(`${code} ${object}`),
  );
  if (before.tables?.length !== 0) {
    const together = await checks.migration(hosted, { sql: missing.map(({ sql }) => sql).join("\n;\n") });
    faults.push(...together.findings.filter(({ code }) => code === "destructive"));
  }
  if (faults.length > 0) {
    const message = `The migrations can't be replayed on this Supabase project, so nothing was applied. Mend these, or pick an empty project. If you ran a migration by hand, record it with \`supabase migration repair --status applied <version>\`.\n${describeFindings(faults)}`;
    throw new RequestError(409, "replay_refused", message);
  }
}

/** Replays the migrations that the hosted project lacks, and renames their files to its versions. */
export async function moveToHosted(
  ledger: MigrationLedger,
  checks: Checks,
  remote: RemoteProject,
): Promise<Connection> {
  const schema = await hostedSchema(remote);
  const anonKey = await remote.publicKey();
  checkPublicKey(anonKey);

  const tracked = await remote.tracked();
  const files = ledger.migrations;
  const versions = new Map<MigrationFile, string>();
  for (const file of files) {
    const found =
      tracked.find(({ version }) => version === file.version) ??
      tracked.find(({ name }) => name === replayName(file));
    if (found) {
      versions.set(file, found.version);
    }
  }
  const isStandIn = ({ sql }: MigrationFile) => sql.startsWith(STAND_IN);
  // An import's guesses must not reach the app's original project, which has the real thing.
  const isOriginal =
    files.some(isStandIn) &&
    ![...versions.keys()].some(isStandIn) &&
    (await checks.endState([schema])).tables?.length !== 0;
  const missing = files.filter((file) => !versions.has(file) && !(isOriginal && isStandIn(file)));
  if (missing.length > 0) {
    const openings = await openingsFile([...versions.keys()], {
      checks,
      entries: async () => ledger.entries,
    });
    await gateReplay(checks, [schema, openings], missing);
  }
  for (const file of missing) {
    const id = hashOf([ledger.project.id, file]);
    versions.set(file, await remote.apply({ id, name: replayName(file), sql: file.sql, namesakes: [] }));
  }

  // Names change together and last: half of them would put the files out of order.
  const renamed = [...versions].filter(([file, version]) => file.version !== version);
  const history = [await hostedSchema(remote)];
  const types = (await checks.endState(history)).tables?.length ? await checks.types(history) : undefined;
  if (files.length > 0 || (await ledger.project.repository.head())) {
    await commitOnHead(ledger.project, "Match the migrations and types to the Supabase project", (head) =>
      head.with({
        ...Object.fromEntries(renamed.map(([file]) => [file.path, null])),
        ...Object.fromEntries(
          renamed.map(([file, version]) => [pathIn(MIGRATIONS, { ...file, version }), file.sql]),
        ),
        ...(types && { [ledger.project.template.databaseTypes]: types }),
      }),
    );
  }
  await ledger.renumber(
    new Map([...versions].map(([file, version]) => [file.version, version])),
    hostedTarget(remote),
  );
  return { mode: "oauth", projectRef: remote.ref, url: remote.url, anonKey };
}
