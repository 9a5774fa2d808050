import type { Selectable } from "kysely";
import type { Run, RunStatus } from "../api/runs.ts";
import { RequestError } from "../errors.ts";
import { type Database, violates } from "../store/database.ts";
import { isUuid, type Tables } from "../store/tables.ts";

const ACTIVE: RunStatus[] = ["queued", "running", "waiting"];

/** What was asked for. It never changes. */
export type RunSpec = Pick<
  Run,
  | "kind"
  | "prompt"
  | "images"
  | "agent"
  | "profile"
  | "mode"
  | "supervised"
  | "limits"
  | "continues"
  | "webFetch"
  | "mcpServers"
> & { firstRole: string | null };

export type RunProgress = Omit<
  Run,
  keyof RunSpec | "id" | "projectId" | "status" | "createdAt" | "previewUrl" | "stageUrl" | "mcp"
> & {
  /** The commit that the stage is measured against. */
  base: string | null;
};

export type RunRecord = {
  id: string;
  projectId: string;
  status: RunStatus;
  spec: RunSpec;
  progress: RunProgress;
  createdAt: Date;
};

export type Idempotency = { key: string; requestHash: string };

const NOT_STARTED: RunProgress = {
  reason: null,
  message: null,
  summary: null,
  plan: null,
  role: null,
  turns: 0,
  commit: null,
  draft: null,
  base: null,
  gates: [],
  migrations: [],
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
  pending: null,
  startedAt: null,
  endedAt: null,
};

function fromRow(row: Selectable<Tables["runs"]>): RunRecord {
  return {
    id: row.id,
    projectId: row.project_id,
    status: row.status as RunStatus,
    spec: row.spec as RunSpec,
    // Fields that were added after a run was stored get their starting values.
    progress: { ...NOT_STARTED, ...(row.progress as RunProgress) },
    createdAt: row.created_at,
  };
}

export function runNotFound(id: string): RequestError {
  return new RequestError(
    404,
    "run_not_found",
    `There is no run "${id}". List a project's runs with GET /v1/projects/{id}/runs.`,
  );
}

export function projectBusy(): RequestError {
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

  async insert(id: string, projectId: string, spec: RunSpec, idempotency?: Idempotency): Promise<RunRecord> {
    const values = {
      id,
      project_id: projectId,
      status: "queued",
      spec: JSON.stringify(spec),
      progress: JSON.stringify(NOT_STARTED),
      idempotency_key: idempotency?.key,
      request_hash: idempotency?.requestHash,
    };
    try {
      return fromRow(
        await this.#database.insertInto("runs").values(values).returningAll().executeTakeFirstOrThrow(),
      );
    } catch (error) {
      throw violates(error, "one_active_run_per_project") ? projectBusy() : error;
    }
  }

  async get(id: string): Promise<RunRecord> {
    const row = isUuid(id) ? await this.#select().where("id", "=", id).executeTakeFirst() : undefined;
    if (!row) {
      throw runNotFound(id);
    }
    return fromRow(row);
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

  /** Newest first. */
  async ofProject(projectId: string, limit: number): Promise<RunRecord[]> {
    const query = this.#select().where("project_id", "=", projectId).orderBy("position", "desc").limit(limit);
    return (await query.execute()).map(fromRow);
  }

  /** Oldest first. */
  async active(): Promise<RunRecord[]> {
    return (await this.#select().where("status", "in", ACTIVE).orderBy("position").execute()).map(fromRow);
  }

  #select() {
    return this.#database.selectFrom("runs").selectAll();
  }
}
