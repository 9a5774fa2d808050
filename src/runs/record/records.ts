import { type Selectable, sql } from "kysely";
import type { Run, RunStatus } from "../../api/runs.ts";
import { RequestError } from "../../platform/errors.ts";
import { type Database, persistently, violates } from "../../platform/store/database.ts";
import { IS_ACTIVE, isUuid, type Tables } from "../../platform/store/tables.ts";
import { currentProgress } from "./older-records.ts";

const OF_PROJECT = [
  sql<string>`(select coalesce(preview_name, name) from projects where id = runs.project_id)`.as(
    "preview_name",
  ),
  sql<string | null>`(select account_id from projects where id = runs.project_id)`.as("account_id"),
] as const;

/** What was asked for. It never changes. */
export type RunSpec = Pick<
  Run,
  | "kind"
  | "prompt"
  | "author"
  | "memberId"
  | "images"
  | "agent"
  | "profile"
  | "model"
  | "mode"
  | "supervised"
  | "reviewMigrations"
  | "limits"
  | "continues"
  | "webFetch"
  | "mcpServers"
> & {
  firstRole: string | null;
  /** The request named its model, rather than taking the service's. */
  isModelNamed?: boolean;
};

export type RunProgress = Omit<
  Run,
  keyof RunSpec | "id" | "projectId" | "status" | "createdAt" | "previewUrl" | "stageUrl" | "mcp"
> & {
  /** The commit that the stage is measured against. */
  base: string | null;
  /** The names of the blobs that it can go on from, oldest first. */
  checkpoints: string[];
  /** How often the process that had it died. */
  deaths: number;
  /** The user's answers, with their questions, for a run that continues this one. */
  answers: string[];
};

export type RunRecord = {
  id: string;
  projectId: string;
  previewName: string;
  accountId: string | null;
  /** The node that claimed it last, and how many claims there have been. Only the last may write. */
  nodeId: string | null;
  attempt: number;
  status: RunStatus;
  spec: RunSpec;
  progress: RunProgress;
  createdAt: Date;
};

export type Idempotency = { key: string; requestHash: string };

export type NewRun = {
  id: string;
  projectId: string;
  spec: RunSpec;
  idempotency?: Idempotency;
  awaitsTurn?: boolean;
};

const NOT_STARTED: RunProgress = {
  reason: null,
  message: null,
  summary: null,
  lastingWish: null,
  plan: null,
  role: null,
  turns: 0,
  commit: null,
  draft: null,
  base: null,
  checkpoints: [],
  deaths: 0,
  gates: [],
  gaps: [],
  verified: false,
  coverage: null,
  unverified: [],
  migrations: [],
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
  cost: null,
  messages: [],
  answers: [],
  pending: null,
  startedAt: null,
  endedAt: null,
};

const LATER_SPEC: Partial<RunSpec> = { model: null, reviewMigrations: false, author: null, memberId: null };

function fromRow(
  row: Selectable<Tables["runs"]> & { preview_name: string; account_id: string | null },
): RunRecord {
  return {
    id: row.id,
    projectId: row.project_id,
    previewName: row.preview_name,
    accountId: row.account_id,
    nodeId: row.node_id,
    attempt: row.attempt,
    status: row.status as RunStatus,
    // Fields that were added after a run was stored get their starting values.
    spec: { ...LATER_SPEC, ...(row.spec as RunSpec) },
    progress: { ...NOT_STARTED, ...currentProgress(row.progress as RunProgress) },
    createdAt: row.created_at,
  };
}

export function runNotFound(id: string): RequestError {
  return new RequestError(
    404,
    "run_not_found",
    `There is no run "${id}".`,
    "List a project's runs with GET /v1/projects/{id}/runs.",
  );
}

function projectBusy(): RequestError {
  return new RequestError(
    409,
    "run_active",
    "This project has an active run. Wait for it to end, or cancel it.",
  );
}

export class RunRecords {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  static async insert(
    transaction: Database,
    { id, projectId, spec, idempotency, awaitsTurn }: NewRun,
  ): Promise<RunRecord> {
    const values = {
      id,
      project_id: projectId,
      status: "queued",
      awaits_turn: awaitsTurn,
      spec: JSON.stringify(spec),
      progress: JSON.stringify(NOT_STARTED),
      idempotency_key: idempotency?.key,
      request_hash: idempotency?.requestHash,
      expires_at: spec.agent === "external" ? new Date(Date.now() + spec.limits.seconds * 1000) : null,
    };
    try {
      return fromRow(
        await transaction
          .insertInto("runs")
          .values(values)
          .returningAll()
          .returning(OF_PROJECT)
          .executeTakeFirstOrThrow(),
      );
    } catch (error) {
      throw violates(error, "one_active_run_per_project") ? projectBusy() : error;
    }
  }

  async find(id: string): Promise<RunRecord | undefined> {
    const row = isUuid(id)
      ? await persistently(() => this.#select().where("id", "=", id).executeTakeFirst())
      : undefined;
    return row && fromRow(row);
  }

  async get(id: string): Promise<RunRecord> {
    const record = await this.find(id);
    if (!record) {
      throw runNotFound(id);
    }
    return record;
  }

  /** Makes this node the only one that may write the run. Gives nothing if the run has ended. */
  async claim(id: string, nodeId: string): Promise<RunRecord | undefined> {
    const row = await this.#database
      .updateTable("runs")
      .set({ node_id: nodeId, attempt: sql`attempt + 1` })
      .where("id", "=", id)
      .where(IS_ACTIVE)
      .returningAll()
      .returning(OF_PROJECT)
      .executeTakeFirst();
    return row && fromRow(row);
  }

  /** For a run that has ended, and so has no journal. */
  async amend({ id, progress }: RunRecord, change: Partial<RunProgress>): Promise<void> {
    await this.#database
      .updateTable("runs")
      .set({ progress: JSON.stringify({ ...progress, ...change }) })
      .where("id", "=", id)
      .execute();
  }

  /** For a run that no node has claimed yet. Says whether it was still as it was read. */
  async setMessages({ id, progress }: RunRecord, messages: string[]): Promise<boolean> {
    const { numUpdatedRows } = await this.#database
      .updateTable("runs")
      .set({ progress: JSON.stringify({ ...progress, messages }) })
      .where("id", "=", id)
      .where("attempt", "=", 0)
      .where(
        sql<number>`coalesce(json_array_length(progress::json -> 'messages'), 0)`,
        "=",
        progress.messages.length,
      )
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  }

  /** The run that this key started before, if any. */
  async replayOf({ key, requestHash }: Idempotency): Promise<RunRecord | undefined> {
    const row = await this.#select().where("idempotency_key", "=", key).executeTakeFirst();
    if (row && row.request_hash !== requestHash) {
      const message =
        "This Idempotency-Key was used for a different request. Use a new key for each request.";
      throw new RequestError(409, "idempotency_conflict", message);
    }
    return row && fromRow(row);
  }

  /** Newest first, starting after the run `before`. */
  async ofProject(projectId: string, limit: number, before?: string): Promise<RunRecord[]> {
    const position = sql<number>`(select position from runs where id = ${before})`;
    const query = this.#select()
      .where("project_id", "=", projectId)
      .$if(before !== undefined, (all) => all.where("position", "<", position))
      .orderBy("position", "desc")
      .limit(limit);
    return (await query.execute()).map(fromRow);
  }

  /** Those whose turn has come, oldest first. */
  async active(): Promise<RunRecord[]> {
    return (await this.#selectActive().where("awaits_turn", "=", false).orderBy("position").execute()).map(
      fromRow,
    );
  }

  /** Oldest first, so any after the first await their turn. */
  async unfinishedIn(projectId: string): Promise<RunRecord[]> {
    return (await this.#selectActive().where("project_id", "=", projectId).orderBy("position").execute()).map(
      fromRow,
    );
  }

  async activeIn(projectId: string): Promise<RunRecord | undefined> {
    return (await this.unfinishedIn(projectId))[0];
  }

  /** Whether a new run of this person's would have to wait. Each person has one at a time. */
  async isAnothersTurn(projectId: string, memberId: string | null): Promise<boolean> {
    const unfinished = await this.unfinishedIn(projectId);
    if (unfinished.some(({ spec }) => spec.memberId === memberId)) {
      throw projectBusy();
    }
    return unfinished.length > 0;
  }

  /** Those that awaited their turn, and have no run before them any more. */
  async nextInTurn(): Promise<RunRecord[]> {
    const isFirst = sql<boolean>`not exists (select from runs earlier
      where earlier.project_id = runs.project_id and earlier.position < runs.position and ${IS_ACTIVE})`;
    const waiting = this.#select().where("status", "=", "queued").where("awaits_turn", "=", true);
    return (await waiting.where(isFirst).execute()).map(fromRow);
  }

  static async giveTurn(transaction: Database, record: RunRecord): Promise<RunRecord> {
    await transaction.updateTable("runs").set({ awaits_turn: false }).where("id", "=", record.id).execute();
    return record;
  }

  async checkIdle(projectId: string): Promise<void> {
    if (await this.activeIn(projectId)) {
      throw projectBusy();
    }
  }

  /** One account's runs that haven't ended, or everyone's. */
  async activeCount(accountId?: string): Promise<number> {
    const { count } = await this.#database
      .selectFrom("runs")
      .innerJoin("projects", "projects.id", "runs.project_id")
      .select(sql<number>`count(*)::integer`.as("count"))
      .where(IS_ACTIVE)
      .$if(accountId !== undefined, (query) => query.where("account_id", "=", accountId ?? null))
      .executeTakeFirstOrThrow();
    return count;
  }

  /** External runs whose time, which counts from the 202, ran out before they got a slot. */
  async overdue(): Promise<RunRecord[]> {
    const unclaimed = await this.#selectActive()
      .where("attempt", "=", 0)
      .where("expires_at", "<=", new Date())
      .execute();
    return unclaimed.map(fromRow);
  }

  #select() {
    return this.#database.selectFrom("runs").selectAll().select(OF_PROJECT);
  }

  #selectActive() {
    return this.#select().where(IS_ACTIVE);
  }
}
