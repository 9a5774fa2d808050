import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { hasCode } from "../../platform/errors.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Projects } from "../../projects/projects.ts";
import type { Databases } from "../databases.ts";
import { APPS_CHANGED } from "../environments/environments.ts";
import type { Jobs } from "./jobs.ts";
import { nextRun } from "./schedules.ts";

const LOOK_ANYWAY_MS = 15_000;
const APPS_AT_ONCE = 4;
/** A database that is needed again sooner than this isn't worth stopping. */
const SOON_MS = 90_000;

type Parts = {
  store: Store;
  projects: Projects;
  jobs: Jobs;
  databases: Pick<Databases, "environments" | "engine">;
  report(what: string, error: unknown): void;
};

/**
 * Runs live's jobs when they are due. A job stays due until it has run, so one that a stop or a crash made late runs
 * once afterwards. Its database knows if it ran already.
 */
export class Timetable {
  readonly #parts: Parts;
  readonly #running = new Map<string, Promise<void>>();
  #wake = new AbortController();
  #isStopped = false;
  #looking: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    this.#parts.store.notices.on(APPS_CHANGED, () => this.#wake.abort());
    this.#looking = this.#keepLooking();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#wake.abort();
    await this.#looking;
    await Promise.all(this.#running.values());
  }

  async #keepLooking(): Promise<void> {
    while (!this.#isStopped) {
      this.#wake = new AbortController();
      // The store is away, which the rest of the service reports.
      const waitMs = await this.#startDue().catch(() => LOOK_ANYWAY_MS);
      await sleep(waitMs, undefined, { signal: this.#wake.signal, ref: false }).catch(() => {});
    }
  }

  /** Gives how long it is until the next. */
  async #startDue(): Promise<number> {
    for (const { project_id: id, due_at } of await this.#upcoming().limit(500).execute()) {
      const waitMs = due_at.getTime() - Date.now();
      if (waitMs > 0) {
        return Math.min(waitMs, LOOK_ANYWAY_MS);
      }
      if (!this.#running.has(id) && this.#running.size < APPS_AT_ONCE) {
        const running = this.#parts.store.locks
          .take(`jobs ${id}`, () => this.#runDue(id))
          .catch(async (error) => {
            this.#parts.report("An app's jobs could not be run", error);
            await sleep(this.#isStopped ? 0 : 1000);
          })
          .finally(() => {
            this.#running.delete(id);
            this.#wake.abort();
          });
        this.#running.set(id, running);
      }
    }
    return LOOK_ANYWAY_MS;
  }

  async #runDue(projectId: string): Promise<void> {
    const { store, projects, jobs, databases, report } = this.#parts;
    const own = () => this.#upcoming().where("app_jobs.project_id", "=", projectId);
    const due = await own().where("due_at", "<=", new Date()).execute();
    const { database } = await databases.environments.of(projectId, "live");
    const wasUp = database === null || databases.engine.isUp(database);
    for (const { name, schedule, due_at } of due) {
      const project = await projects.get(projectId);
      await jobs
        .run(project, "live", name, due_at)
        .catch((error) =>
          hasCode(error, "job_not_found")
            ? jobs.follow(project)
            : report("An app's job could not be run", error),
        );
      const next = nextRun(schedule, new Date()) as Date;
      const row = store.database
        .updateTable("app_jobs")
        .set({ due_at: next })
        .where("project_id", "=", projectId);
      await row.where("name", "=", name).where("schedule", "=", schedule).execute();
    }
    const isNeededSoon = await own()
      .where("due_at", "<", new Date(Date.now() + SOON_MS))
      .executeTakeFirst();
    await (database && due.length > 0 && !wasUp && !isNeededSoon && databases.engine.rest(database));
  }

  /** A site that is offline runs none, nor does one whose publish is half way. */
  #upcoming() {
    return this.#parts.store.database
      .selectFrom("app_jobs")
      .innerJoin("sites", "sites.project_id", "app_jobs.project_id")
      .select(["app_jobs.project_id", "app_jobs.name", "schedule", "due_at"])
      .where("is_offline", "=", false)
      .where(
        sql<boolean>`not exists (select from deploys where project_id = sites.project_id and switch is not null)`,
      )
      .orderBy("due_at");
  }
}
