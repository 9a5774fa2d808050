// A run's migrations are files of its stage. They reach the preview's database with its commit, or not at all.
import type { RunMigration } from "../../api/database.ts";
import type { Databases } from "../../backend/databases.ts";
import { PENDING } from "../../backend/migration-files.ts";
import { ownMigrations } from "../../backend/schema/run-database.ts";
import { Refusal, RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import type { RunRecord } from "../record/records.ts";
import type { OpenRun } from "./open-run.ts";
import type { Candidate } from "./workspace.ts";

const asRefusal = (what: string) => (error: unknown) =>
  Promise.reject(error instanceof RequestError ? new Refusal(`${what} ${error.message}`) : error);

/** Gates them again if main or the preview has moved since they were written, as for a draft. */
export async function renewMigrations(
  candidate: Candidate,
  { workspace, ownDatabase, journal, controller }: OpenRun,
): Promise<Candidate> {
  const work = await workspace.work();
  if (ownMigrations(work).length === 0) {
    return candidate;
  }
  const { changes, reports, refusal } = await ownDatabase
    .renew(work, controller.signal)
    .catch(asRefusal("The migrations could not be checked."));
  const pending = journal.record.progress.migrations.filter(({ path }) => path.startsWith(PENDING));
  await workspace.unstoppable(async () => {
    await workspace.stage.writeAsService(changes);
    await journal.update({
      migrations: [...reports.map((report) => ({ ...report, status: "draft" as const })), ...pending],
    });
  });
  return refusal ? Promise.reject(refusal) : { ...candidate, tree: workspace.stage.tree };
}

/** If the preview's rows refuse them after all, they are taken out, since an agent can't edit them. */
export async function landWithMigrations(
  { project, workspace, journal }: OpenRun,
  { schema }: Databases,
  commit: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const work = await workspace.work();
  const own = ownMigrations(work);
  try {
    return await schema.land(project, own, commit);
  } catch (error) {
    if (!(error instanceof RequestError) || error.code !== "migration_failed") {
      return asRefusal("Nothing was committed.")(error);
    }
    const types = project.template.databaseTypes;
    await workspace.stage.writeAsService({
      ...Object.fromEntries(own.map(({ path }) => [path, null])),
      [types]: work.base.text(types) ?? null,
    });
    await journal.update({
      migrations: journal.record.progress.migrations.filter(({ path }) => path.startsWith(PENDING)),
    });
    const names = own.map(({ name }) => name).join(", ");
    throw new Refusal(
      `Nothing was committed. ${error.message} This run's migrations (${names}) were taken out, with their types. Send them again with db_migrate.`,
    );
  }
}

/** Brings a hosted preview up to the run's commit, and says what has become of each migration. */
export async function landedMigrations(
  project: Project,
  { progress }: RunRecord,
  { hosted, environments }: Databases,
): Promise<RunMigration[]> {
  await hosted.settle(project);
  const { connection, owed } = await environments.of(project.id, "preview");
  const isIn = connection.mode !== "paste" && owed.length === 0;
  return progress.migrations.map((migration) => ({
    ...migration,
    status: migration.path.startsWith(PENDING) ? "pending" : isIn ? "applied" : "saved",
  }));
}
