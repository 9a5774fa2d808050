import { type Project, treeAt } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { commitOnHead } from "../projects/versions.ts";
import { type Attempt, type Backend, NotApplied, type Outcome } from "./backend.ts";
import { type Entry, type LedgerRecords, pathOf } from "./ledger-records.ts";
import {
  MIGRATIONS,
  type MigrationFile,
  nextVersion,
  PENDING,
  pathIn,
  sqlFilesIn,
} from "./migration-files.ts";

type Parts = { project: Project; backend: Backend; records: LedgerRecords };

export type Proposal = Omit<
  Entry,
  "projectId" | "status" | "landed" | "target" | "namesakes" | "triedAt" | "version"
>;

/** One project's ledger, head and database, read together. It keeps the three in agreement. */
export class MigrationLedger {
  readonly project: Project;
  readonly backend: Backend;
  readonly #records: LedgerRecords;
  readonly head: Tree;
  #entries: Entry[];

  private constructor({ project, backend, records }: Parts, head: Tree, entries: Entry[]) {
    this.project = project;
    this.backend = backend;
    this.#records = records;
    this.head = head;
    this.#entries = entries;
  }

  static async open(parts: Parts): Promise<MigrationLedger> {
    const { project, records } = parts;
    const entries = await records.of(project.id);
    return new MigrationLedger(parts, await treeAt(project, await project.repository.head()), entries);
  }

  get entries(): readonly Entry[] {
    return this.#entries;
  }

  /** The files that main has yet to get; `null` removes one. */
  get uncommittedFiles(): Record<string, string | null> {
    const changes: Record<string, string | null> = {};
    for (const entry of this.#unlanded.filter((unlanded) => !this.#isOnHead(unlanded))) {
      changes[pathOf(entry)] = entry.sql;
      if (entry.replaces) {
        changes[entry.replaces] = null;
      }
      const newest = this.#entries.findLast(({ status, types }) => status !== "intended" && types !== null);
      if (entry.status !== "pending" && newest) {
        changes[this.project.template.databaseTypes] = newest.types;
      }
    }
    return changes;
  }

  /** What the run will apply when it commits, oldest first. */
  waitingFor(runId: string): Entry[] {
    return this.#entries.filter(
      (entry) => entry.status === "pending" && entry.atCommit && entry.runId === runId,
    );
  }

  /** The same as `uncommittedFiles`, for the run's stage, where what waits for its commit is in place already. */
  filesFor(runId: string): Record<string, string | null> {
    const changes = this.uncommittedFiles;
    for (const entry of this.waitingFor(runId)) {
      changes[pathOf(entry)] = null;
      changes[pathIn(MIGRATIONS, entry)] = entry.sql;
      if (entry.atCommit?.types) {
        changes[this.project.template.databaseTypes] = entry.atCommit.types;
      }
    }
    return changes;
  }

  get migrations(): MigrationFile[] {
    return sqlFilesIn(this.head.with(this.uncommittedFiles), MIGRATIONS);
  }

  get pending(): MigrationFile[] {
    return sqlFilesIn(this.head.with(this.uncommittedFiles), PENDING);
  }

  /** Asks the database about each entry that git can't vouch for: unanswered, or since removed from main. */
  async reconcile(): Promise<void> {
    const doubtful = this.#entries.filter(
      (entry) =>
        entry.status === "intended" || (entry.status === "applied" && entry.landed && !this.#isOnHead(entry)),
    );
    for (const entry of doubtful) {
      const version = entry.target === this.backend.target ? await this.#trackedVersion(entry) : undefined;
      if (version) {
        await this.#save({ ...entry, version, status: "applied", landed: false });
      } else if (entry.landed || Date.now() - entry.triedAt >= this.backend.doubtMs) {
        await this.forget(entry);
      }
    }
  }

  /** Keeps SQL for the owner's review. The database doesn't see it. */
  hold(proposal: Proposal): Promise<Entry> {
    return this.#save({ ...this.#entryFor(proposal), status: "pending", types: null });
  }

  /** Keeps SQL for its run's commit. It takes the place of pending SQL of the same name. */
  async holdForCommit(proposal: Proposal): Promise<Entry> {
    const waiting = this.waitingFor(proposal.runId ?? "").map(pathOf);
    const older = this.pending.find(({ name, path }) => name === proposal.name && !waiting.includes(path));
    for (const entry of this.#entries.filter((entry) => pathOf(entry) === older?.path)) {
      await this.forget(entry);
    }
    return this.hold({ ...proposal, replaces: older?.path ?? null, atCommit: { types: proposal.types } });
  }

  /** Records the intent, lets `send` reach the database, and records the outcome. */
  async enter(proposal: Proposal, send: (attempt: Attempt) => Promise<Outcome>): Promise<Entry> {
    const earlier = this.migrations;
    const open = this.#entries.find(({ status, name }) => status === "intended" && name === proposal.name);
    if (open && open.requestHash !== proposal.requestHash) {
      const message = `The database hasn't yet answered for an earlier "${open.name}". Repeat that call unchanged, or use another name.`;
      throw new NotApplied(409, "migration_in_doubt", message);
    }
    const tracked = open ? [] : await this.backend.tracked();
    const namesakes = tracked.filter(({ name }) => name === proposal.name).map(({ version }) => version);
    const intent = await this.#save({
      ...(open ?? { ...this.#entryFor(proposal), namesakes }),
      triedAt: Date.now(),
    });
    let outcome: Outcome;
    try {
      outcome = await send({ id: intent.id, migration: intent, earlier, namesakes: intent.namesakes });
    } catch (error) {
      // A first try may have landed since, which is then why this one was refused.
      const isCertain = error instanceof NotApplied && !open;
      const version = isCertain ? undefined : await this.#trackedVersion(intent).catch(() => undefined);
      if (!version) {
        if (isCertain) {
          await this.forget(intent);
        }
        throw error;
      }
      outcome = { version, status: "applied" };
    }
    return this.#save({ ...intent, ...outcome });
  }

  /** Commits what main lacks, and nothing else. Gives null if that is nothing. */
  async commit(): Promise<string | null> {
    const { uncommittedFiles } = this;
    const names = this.#unlanded.filter((entry) => !this.#isOnHead(entry)).map(({ name }) => name);
    const subject =
      names.length === 1 ? `Record the migration ${names[0]}` : `Record ${names.length} migrations`;
    const commit =
      names.length > 0
        ? await commitOnHead(this.project, subject, (head) => head.with(uncommittedFiles))
        : null;
    for (const entry of this.#unlanded) {
      await this.#save({ ...entry, landed: true });
    }
    return commit;
  }

  async forget(entry: Entry): Promise<void> {
    await this.#records.remove(entry);
    this.#entries = this.#entries.filter(({ id }) => id !== entry.id);
  }

  /** For migrations that another database now holds, under versions of its own. */
  async renumber(versions: Map<string, string>, target: string): Promise<void> {
    for (const entry of this.#entries.filter(({ status }) => status === "applied" || status === "saved")) {
      const version = versions.get(entry.version);
      if (version) {
        await this.#save({ ...entry, version, target, status: "applied" });
      }
    }
  }

  get #unlanded(): Entry[] {
    return this.#entries.filter(({ status, landed }) => status !== "intended" && !landed);
  }

  #isOnHead(entry: Entry): boolean {
    const folder = entry.status === "pending" ? PENDING : MIGRATIONS;
    const prefix = `${folder}/${entry.version}_`;
    for (const path of this.head.files.keys()) {
      // A replay changes a file's version and nothing else.
      const isRenumbered = () =>
        entry.landed &&
        path.startsWith(folder) &&
        path.endsWith(`_${entry.name}.sql`) &&
        this.head.text(path) === entry.sql;
      if (path.startsWith(prefix) || isRenumbered()) {
        return true;
      }
    }
    return false;
  }

  async #trackedVersion(entry: Entry): Promise<string | undefined> {
    const known = [...entry.namesakes, ...this.migrations.map(({ version }) => version)];
    const found = (await this.backend.tracked()).find(
      ({ name, version }) =>
        name === entry.name && (entry.landed ? version === entry.version : !known.includes(version)),
    );
    return found?.version;
  }

  #entryFor(proposal: Proposal): Entry {
    return {
      ...proposal,
      projectId: this.project.id,
      version:
        this.#entries.find(({ id }) => id === proposal.id)?.version ??
        nextVersion([...this.migrations, ...this.pending, ...this.#entries]),
      status: "intended",
      landed: false,
      target: this.backend.target,
      namesakes: [],
      triedAt: Date.now(),
    };
  }

  async #save(entry: Entry): Promise<Entry> {
    await this.#records.save(entry);
    const index = this.#entries.findIndex(({ id }) => id === entry.id);
    this.#entries = index < 0 ? [...this.#entries, entry] : this.#entries.with(index, entry);
    return entry;
  }
}
