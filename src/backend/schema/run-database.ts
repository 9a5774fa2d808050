import { loadModule } from "libpg-query";
import pLimit from "p-limit";
import type { Impact } from "../../api/backend.ts";
import type { RunMigration } from "../../api/database.ts";
import { Refusal } from "../../platform/errors.ts";
import type { App } from "../../preview/app.ts";
import type { Project } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Access, SqlCheckResult, SqlFile } from "../../rls/index.ts";
import { declaredIn } from "../../rls/sql/openings.ts";
import { plainSql } from "../../rls/sql/statements.ts";
import { AppApi } from "../api/app-api.ts";
import { UNGUARDED } from "../api/guard.ts";
import { refusedByPostgres } from "../backend.ts";
import { type Checks, describeFindings, hashOf } from "../checks.ts";
import type { Databases } from "../databases.ts";
import { drizzleNumber, withJournal } from "../drizzle.ts";
import { sendRequests } from "../jobs/requests.ts";
import {
  asHistory,
  byVersion,
  MIGRATIONS,
  type MigrationFile,
  migrationName,
  nextVersion,
  nextVersionIn,
  PENDING,
  pathIn,
  sqlFilesIn,
} from "../migration-files.ts";
import { filesBeside } from "../scratch/scratch-backend.ts";
import { applyTogether, FileRefused } from "../sql/apply.ts";
import type { Copy } from "../sql/engine.ts";
import { impactOf } from "./impact.ts";
import { withOpenedData } from "./opened-data.ts";
import { historyOf } from "./pending.ts";
import { catchUp, migrationsAt } from "./preview-schema.ts";

const ADDED_BY_GATE = /^(-- stagewright:.*\n)*|\n-- Supabase grants nothing by default\.[\s\S]*$/g;

type Parts = Pick<
  Databases,
  | "environments"
  | "databases"
  | "backendOf"
  | "schema"
  | "checks"
  | "copies"
  | "files"
  | "functions"
  | "visitors"
>;

/** The run's files, and those that it started from. */
export type Work = { tree: Tree; base: Tree };
export type Changes = Record<string, string | null>;
export type MigrationRequest = { name: string; sql: string; access?: Access };

/** A migration that passed the gate. `impact` is what it would do to the preview's rows and to the code. */
export type Proposal = Pick<RunMigration, "name" | "verdict" | "findings" | "openings"> & {
  sql: string;
  types: string | undefined;
  impact(): Promise<Impact>;
};

/** The migrations that a run adds. They are files of its stage, and nothing else remembers them. */
export function ownMigrations({ tree, base }: Work): MigrationFile[] {
  return sqlFilesIn(tree, MIGRATIONS).filter(({ path }) => !base.files.has(path));
}

/** Whether the gate made this file of that call. */
function isRecordOf(file: MigrationFile, { name, sql, access = {} }: MigrationRequest): boolean {
  const bare = (text: string) =>
    plainSql(text)
      .replace(ADDED_BY_GATE, "")
      .replace(/[\s;]+$/, "")
      .trim();
  const declares = Object.values(access)
    .flat()
    .every((opening) => file.sql.includes(opening));
  return file.name === migrationName(name) && bare(file.sql) === bare(sql) && declares;
}

/** A run's own database. From its first migration that is a private copy of the preview's, so a run that doesn't commit changes nothing. */
export class RunDatabase {
  /** By name, the SQL that was last rejected, so that it can be amended. */
  readonly rejected = new Map<string, MigrationRequest>();
  readonly #project: Project;
  readonly #runId: string;
  readonly #parts: Parts;
  readonly #checks: Checks;
  readonly #inTurn = pLimit(1);
  /** By a hash of each migration with all before it. */
  readonly #judged = new Map<string, Omit<Proposal, "impact">>();
  #copy: { copy: Copy; api: AppApi; applied: string[] } | undefined;
  #shown: App | undefined;
  #isClosed = false;

  constructor(project: Project, runId: string, parts: Parts) {
    this.#project = project;
    this.#runId = runId;
    this.#parts = parts;
    this.#checks = parts.checks.of(project.accountId);
  }

  /** Gets ready to copy a preview that has a database. */
  async warm(): Promise<void> {
    const { environments, copies } = this.#parts;
    const { connection, database } = await environments.of(this.#project.id, "preview");
    if (connection.mode === "embedded" && database) {
      copies.expect();
    }
  }

  /** The file that an equal call has made already. With `mayAsk` a pending one doesn't count, since the user can now be asked. */
  repeated({ tree }: Work, request: MigrationRequest, mayAsk: boolean): MigrationFile | undefined {
    return (mayAsk ? [MIGRATIONS] : [MIGRATIONS, PENDING])
      .flatMap((folder) => sqlFilesIn(tree, folder))
      .findLast((file) => isRecordOf(file, request));
  }

  /** Gates a migration against what the preview holds and the run has added. */
  async judge(work: Work, request: MigrationRequest, signal: AbortSignal): Promise<Proposal> {
    const own = ownMigrations(work);
    const held = await this.#previewHistory(signal);
    const history = [...held, ...asHistory(own)];
    // Its failure comes again when the migration is recorded.
    this.#reachIfUsed(own).catch(() => {});
    const result = await this.#checks.migration(
      history,
      { sql: request.sql, access: request.access ?? {} },
      signal,
    );
    const name = migrationName(request.name);
    if (result.verdict === "reject") {
      this.rejected.set(name, request);
      const faults = describeFindings(result.findings.filter(({ severity }) => severity !== "warning"));
      throw new Refusal(
        `Verdict: reject. Nothing was applied or saved. Fix these, and send it again whole or as \`amend\`:\n${faults}`,
      );
    }
    const asked = await withOpenedData(result, () => this.#checks.endState(held, signal));
    const judged = this.#remember(history, name, result.recordedSql ?? request.sql, asked);
    const impact = async () =>
      impactOf(
        await this.#parts.backendOf(this.#project, "preview"),
        work.tree,
        await this.#checks.endState(history, signal),
        result,
      );
    return { ...judged, impact };
  }

  /** Tries a migration on the run's copy, and gives the files that record it. One that waits for review is only a file. */
  async record(
    work: Work,
    proposal: Proposal,
    isPending: boolean,
  ): Promise<{ path: string; changes: Changes }> {
    const { name, sql, types } = proposal;
    const pending = sqlFilesIn(work.tree, PENDING);
    const taken = [...(await migrationsAt(this.#project)), ...sqlFilesIn(work.tree, MIGRATIONS), ...pending];
    const version = isPending
      ? nextVersion(taken.filter((file) => drizzleNumber(file.version) === undefined))
      : nextVersionIn(work.tree, taken);
    const path = pathIn(isPending ? PENDING : MIGRATIONS, { version, name });
    const older = pending.filter((file) => file.name === name);
    const changes: Changes = { ...Object.fromEntries(older.map((file) => [file.path, null])), [path]: sql };
    if (isPending) {
      return { path, changes };
    }
    await this.#reachIfUsed([...ownMigrations(work), { version, name, sql, path }]);
    return {
      path,
      changes: {
        ...withJournal(work.tree, changes),
        ...(types && { [this.#project.template.databaseTypes]: types }),
      },
    };
  }

  /**
   * Main may have moved since a draft's or the run's own migrations were judged. This puts them after main's and
   * gates them there, and gives the changes that this takes. From the first that is rejected, they are taken out.
   */
  async renew(
    work: Work,
    signal: AbortSignal,
  ): Promise<{ changes: Changes; reports: Omit<RunMigration, "status">[]; refusal?: Refusal }> {
    await loadModule();
    const own = ownMigrations(work);
    const history = own.length > 0 ? await this.#previewHistory(signal) : [];
    const taken = sqlFilesIn(work.base, MIGRATIONS);
    const typesPath = this.#project.template.databaseTypes;
    const changes: Changes = Object.fromEntries(own.map(({ path }) => [path, null]));
    const reports: Omit<RunMigration, "status">[] = [];
    for (const file of own) {
      const result = this.#judged.has(keyOf(history, file.sql))
        ? undefined
        : await this.#checks.migration(history, { sql: file.sql }, signal);
      if (result?.verdict === "reject") {
        const lost = own.slice(reports.length).map(({ name, sql }) => `-- ${name}\n${sql}`);
        const why = describeFindings(result.findings.filter(({ severity }) => severity === "error"));
        const message = `The database has changed, and the migration ${file.name} no longer passes:\n${why}\nIt and those after it were taken out. Send them again with db_migrate:\n${lost.join("\n")}`;
        return {
          changes: { [typesPath]: work.base.text(typesPath) ?? null, ...withJournal(work.tree, changes) },
          reports,
          refusal: new Refusal(message),
        };
      }
      const { name, verdict, findings, openings, types } = result
        ? this.#remember(history, file.name, file.sql, result)
        : (this.#judged.get(keyOf(history, file.sql)) as Proposal);
      const isInOrder = taken.every((one) => byVersion(one, file) < 0);
      const version = isInOrder ? file.version : nextVersion(taken);
      const path = pathIn(MIGRATIONS, { ...file, version });
      Object.assign(changes, { [path]: file.sql }, types && { [typesPath]: types });
      taken.push({ ...file, version });
      history.push({ name: path, sql: file.sql });
      reports.push({ name, path, verdict, findings, openings });
    }
    return { changes: withJournal(work.tree, changes), reports };
  }

  /** The stage as its watchers get it: on the preview's backend until the run has a migration, and then on its copy. */
  async appFor(work: Work, shown = work.tree): Promise<App> {
    const own = ownMigrations(work);
    const stage = own.length > 0 ? { owner: this.#runId, api: () => this.#reach(own) } : undefined;
    this.#shown = await this.#parts.visitors.previewApp(this.#project, shown, stage);
    return this.#shown;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#parts.functions.stop(this.#runId);
    await this.#copy?.copy.remove();
    await this.#inTurn(() => this.#discard());
  }

  #remember(history: SqlFile[], name: string, sql: string, result: SqlCheckResult): Omit<Proposal, "impact"> {
    const findings = result.findings.filter(({ inHistory }) => !inHistory);
    // The result has the openings of the whole history.
    const declared = [...declaredIn(sql).keys()].map((object) => object.toLowerCase());
    const judged = {
      name,
      sql,
      findings,
      openings: Object.fromEntries(
        Object.entries(result.openings).filter(([name]) => declared.includes(name.toLowerCase())),
      ),
      types: result.types,
      verdict: result.verdict as Proposal["verdict"],
    };
    this.#judged.set(keyOf(history, sql), judged);
    return judged;
  }

  /** It rejects if the preview can't follow head. */
  async #previewHistory(signal: AbortSignal): Promise<SqlFile[]> {
    const { backendOf, environments, schema } = this.#parts;
    const backend = await backendOf(this.#project, "preview");
    await (backend.mode === "embedded" &&
      (await environments.of(this.#project.id, "preview")).database &&
      schema.ready(this.#project, "preview"));
    return historyOf(backend, await migrationsAt(this.#project), signal);
  }

  /** Only rows can refuse what the gate has passed. Where there are none, the copy waits for someone to open the stage. */
  async #reachIfUsed(own: MigrationFile[]): Promise<void> {
    const { connection, database, origin } = await this.#parts.environments.of(this.#project.id, "preview");
    await (connection.mode === "embedded" && (database || origin) && this.#reach(own));
  }

  #reach(own: MigrationFile[]): Promise<AppApi> {
    return this.#inTurn(async () => {
      const wanted = own.map(({ sql }) => hashOf(sql));
      // A request that began before the newest migration is served by the copy that has it.
      if (!this.#copy?.applied.every((hash, index) => hash === (wanted[index] ?? hash))) {
        await this.#discard();
        this.#copy = await this.#newCopy();
      }
      const { copy, api, applied } = this.#copy;
      for (const file of own.slice(applied.length)) {
        await applyTogether(copy.database, [file]).catch((error) => {
          throw error instanceof FileRefused ? refusedByPostgres(error.code, error.message) : error;
        });
        applied.push(hashOf(file.sql));
        api.schemaChanged();
      }
      return api;
    });
  }

  async #newCopy(): Promise<{ copy: Copy; api: AppApi; applied: string[] }> {
    const { environments, databases, schema, copies, files } = this.#parts;
    if (this.#isClosed) {
      throw new Refusal("The run is over.");
    }
    const preview = await environments.of(this.#project.id, "preview");
    const atHead = await migrationsAt(this.#project);
    const isEmbedded = preview.connection.mode === "embedded";
    const copy =
      isEmbedded && (preview.database || preview.origin)
        ? await databases.copyOf(await schema.ready(this.#project, "preview"))
        : (!isEmbedded && (await schema.schemaOfHosted(this.#project, preview, atHead))) ||
          (await copies.empty());
    await catchUp(copy.database, atHead).catch((error) => copy.remove().then(() => Promise.reject(error)));
    const stored = filesBeside(copy.dir, files.of(this.#project.id));
    const api = new AppApi({
      database: copy.database,
      keys: databases.keysOf(preview),
      files: stored,
      guard: UNGUARDED,
      background: {
        send: async (requests) =>
          this.#shown?.backend ? sendRequests(requests, this.#shown.backend, copy.database) : [],
      },
      log() {},
    });
    return { copy, api, applied: [] };
  }

  async #discard(): Promise<void> {
    this.#copy?.api.realtime.close();
    await this.#copy?.copy.remove();
    this.#copy = undefined;
  }
}

function keyOf(history: SqlFile[], sql: string): string {
  return hashOf([...history.map((file) => file.sql), sql]);
}
