import type { EnvironmentKind } from "../../api/backend.ts";
import type { Job, JobRun } from "../../api/jobs.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Store } from "../../platform/store/store.ts";
import type { AppBackend } from "../../preview/app.ts";
import type { Project, Projects } from "../../projects/projects.ts";
import type { Databases } from "../databases.ts";
import { hasDatabase, type WithDatabase } from "../environments/app-databases.ts";
import type { Environment, Place } from "../environments/environments.ts";
import { ask } from "../sql/database.ts";
import { readOldJobs } from "../sql/old-jobs.ts";
import { sendRequests } from "./requests.ts";
import { type CronJob, JOBS, type JobOutcome, runJob } from "./run-job.ts";
import { nextRun } from "./schedules.ts";

const RUNS_KEPT = 20;
const MAX_JOBS = 100;
const HOSTED_RUNS = `select distinct on (jobid) jobid, start_time, status, return_message
  from cron.job_run_details where status in ('succeeded', 'failed') order by jobid, start_time desc`;

type Parts = {
  store: Store;
  projects: Projects;
  databases: Pick<Databases, "environments" | "embedded" | "databases" | "backendOf">;
  /** What an environment's visitors reach, with its functions and outside hosts. */
  appBackend(project: Project, kind: EnvironmentKind): Promise<AppBackend | undefined>;
  onFailure(project: Project, job: CronJob, outcome: JobOutcome): Promise<void>;
  report(what: string, error: unknown): void;
};

/** Apps' pg_cron jobs and pg_net requests. Live's timetable is copied to the store, so no database stays up for it. */
export class Jobs {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    const { projects, databases, appBackend, report } = parts;
    this.#parts = parts;
    databases.databases.background = {
      async send(environment, requests) {
        const backend = await appBackend(await projects.get(environment.projectId), environment.kind);
        return backend ? sendRequests(requests, backend, databases.databases.open(environment)) : [];
      },
      jobsChanged: ({ projectId, kind }) =>
        void (
          kind === "live" &&
          projects
            .get(projectId)
            .then((project) => this.follow(project))
            .catch((error) => report("An app's jobs could not be read", error))
        ),
    };
  }

  async list(project: Project, kind: EnvironmentKind): Promise<Job[]> {
    const { jobs, hostedRuns } = await this.#read(project, kind);
    const stored = await this.#runs({ projectId: project.id, kind }).execute();
    return jobs.map(({ id, name, schedule, isActive }) => {
      const own = stored.filter((row) => row.name === name).map(({ run }) => run as JobRun);
      const runs = [...own, ...(hostedRuns.get(id) ?? [])].sort((a, b) => b.at.localeCompare(a.at));
      const next = isActive && kind === "live" ? nextRun(schedule, new Date()) : undefined;
      return {
        name,
        schedule,
        isActive,
        nextRunAt: next?.toISOString() ?? null,
        lastRun: runs[0] ?? null,
        runs,
      };
    });
  }

  /** With `due`, for the timetable. */
  async run(project: Project, kind: EnvironmentKind, name: string, due?: Date): Promise<JobRun> {
    const { databases, backendOf } = this.#parts.databases;
    const { jobs, embedded } = await this.#read(project, kind);
    const job = jobs.find((each) => each.name === name);
    if (!job) {
      throw new RequestError(
        404,
        "job_not_found",
        `There is no job "${name}".`,
        "List them with GET …/jobs.",
      );
    }
    const at = new Date().toISOString();
    let failure: string | undefined;
    if (embedded) {
      const outcome = await runJob(databases.served(embedded).api, job, due);
      failure = outcome.error?.message ?? outcome.sent.find((sent) => sent.failure)?.failure;
      if (failure && kind === "live") {
        await this.#parts.onFailure(project, job, outcome);
      }
    } else {
      failure = await (await backendOf(project, kind)).query(job.command).then(
        () => undefined,
        (error) => (error.code === "query_failed" ? error.message : Promise.reject(error)),
      );
    }
    const run: JobRun = {
      at,
      status: failure ? "failed" : "succeeded",
      message: failure?.slice(0, 1000) ?? null,
    };
    await this.#keep({ projectId: project.id, kind }, name, run);
    return run;
  }

  /** For a publish, with live as it is about to be. */
  async published(project: Project, live: Environment): Promise<void> {
    await (live.connection.mode === "embedded" &&
      hasDatabase(live) &&
      readOldJobs(this.#parts.databases.databases.open(live)));
    await this.follow(project, live);
  }

  /** Makes the timetable what live's database says. A job keeps its next time unless its schedule has changed. */
  async follow(project: Project, coming?: Environment): Promise<void> {
    const { store, databases } = this.#parts;
    await store.locks.take(`timetable ${project.id}`, async () => {
      const live = coming ?? (await databases.environments.of(project.id, "live"));
      const jobs = live.connection.mode === "embedded" && hasDatabase(live) ? await this.#jobsOf(live) : [];
      const rows = jobs.slice(0, MAX_JOBS).flatMap(({ name, schedule, isActive }) => {
        const due_at = isActive && nextRun(schedule, new Date());
        return due_at ? [{ project_id: project.id, name, schedule, due_at }] : [];
      });
      await store.database.transaction().execute(async (transaction) => {
        await transaction
          .deleteFrom("app_jobs")
          .where("project_id", "=", project.id)
          .where(({ and, not, or }) => not(or(rows.map(({ name, schedule }) => and({ name, schedule })))))
          .execute();
        await (rows.length > 0 &&
          transaction
            .insertInto("app_jobs")
            .values(rows)
            .onConflict((conflict) => conflict.doNothing())
            .execute());
      });
    });
    databases.environments.changed();
  }

  async #jobsOf(environment: WithDatabase): Promise<CronJob[]> {
    return ask<CronJob>(this.#parts.databases.databases.open(environment), JOBS);
  }

  async #read(project: Project, kind: EnvironmentKind) {
    const { environments, embedded, databases, backendOf } = this.#parts.databases;
    const [environment, backend] = [await environments.of(project.id, kind), await backendOf(project, kind)];
    const hostedRuns = new Map<number, JobRun[]>();
    if (backend.mode === "embedded") {
      const ready = await embedded.ready(project, environment);
      // Live's wait for a publish, like any change there.
      await (kind === "preview" && readOldJobs(databases.open(ready)));
      return { jobs: await this.#jobsOf(ready), hostedRuns, embedded: ready };
    }
    if ((await backend.query("select 1 where to_regclass('cron.job') is not null")).rows.length === 0) {
      return { jobs: [], hostedRuns };
    }
    for (const { jobid, start_time, status, return_message } of (await backend.query(HOSTED_RUNS)).rows) {
      const at = new Date(String(start_time)).toISOString();
      hostedRuns.set(jobid as number, [
        { at, status, message: status === "failed" ? return_message : null } as JobRun,
      ]);
    }
    return { jobs: (await backend.query(JOBS)).rows as CronJob[], hostedRuns };
  }

  #runs({ projectId, kind }: Place) {
    const query = this.#parts.store.database.selectFrom("app_job_runs").select(["name", "run", "position"]);
    return query
      .where("project_id", "=", projectId)
      .where("environment", "=", kind)
      .orderBy("position", "desc");
  }

  async #keep(place: Place, name: string, run: JobRun): Promise<void> {
    const { database } = this.#parts.store;
    const row = { project_id: place.projectId, environment: place.kind, name, run: JSON.stringify(run) };
    await database.insertInto("app_job_runs").values(row).execute();
    const old = this.#runs(place).clearSelect().select("position").where("name", "=", name).offset(RUNS_KEPT);
    await database.deleteFrom("app_job_runs").where("position", "in", old).execute();
  }
}
