import { setTimeout as sleep } from "node:timers/promises";
import type { Deploy, DeployRequest, Hold, Rehearsal } from "../api/deploys.ts";
import { type Connection, isSameDatabase } from "../backend/environments/environments.ts";
import { RequestError } from "../platform/errors.ts";
import type { JobQueue } from "../platform/store/job-queue.ts";
import { projectApp } from "../preview/project-app.ts";
import { subjectsOf } from "../projects/history.ts";
import type { Project } from "../projects/projects.ts";
import { commitNamed, requireHead } from "../projects/versions.ts";
import { DeployRecords, type DeployRow } from "./deploy-records.ts";
import { nextConnection } from "./live-data.ts";
import { inPublishTurn, type PublishParts, pictureKey, publish, rollBack } from "./publish.ts";
import { resumeSwitches } from "./switch.ts";

const POLL_MS = 100;
const RESUME_EVERY_MS = 15_000;

type Parts = PublishParts & { queue: JobQueue; report(what: string, error: unknown): void };

/** A project's deploys and its site, as their owner sees and changes them. */
export class Deploys {
  readonly parts: Parts;
  readonly #stopping = new AbortController();
  #resuming: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.parts = parts;
  }

  /** A deploy that was cut off is made again, unless its schema had moved: that one is finished first. */
  async start(): Promise<void> {
    const { records, queue } = this.parts;
    await this.#resume((row) => (row.connection as Connection).mode === "embedded");
    await queue.open((await records.building()).map(({ id, project_id }) => ({ id, owner: project_id })));
    queue.work((id, lease) => publish(id, AbortSignal.any([lease, this.#stopping.signal]), this.parts));
    this.#resuming = this.#keepResuming();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([this.parts.queue.stop(), this.#resuming]);
  }

  async create(
    project: Project,
    { commit: ref, target = "local", ...choices }: DeployRequest,
  ): Promise<Deploy> {
    const { targets, queue, databases } = this.parts;
    const commit = await (ref ? commitNamed(project, ref) : requireHead(project));
    targets[target].check(
      projectApp(project, await project.repository.tree(commit)),
      await nextConnection(project.id, databases),
    );
    const row = await queue.add(project.id, (transaction) =>
      DeployRecords.insert(transaction, project.id, commit, { target, ...choices }),
    );
    return this.#present(project, row);
  }

  async list(project: Project): Promise<Deploy[]> {
    return this.#presentAll(project, await this.parts.records.ofProject(project.id));
  }

  /** With a signal, waits until the deploy has ended or the signal aborts. */
  async get(project: Project, id: string, until?: AbortSignal): Promise<Deploy> {
    let row = await this.#row(project, id);
    while (row.status === "building" && until?.aborted === false && !this.#stopping.signal.aborted) {
      await sleep(POLL_MS);
      row = await this.#row(project, id);
    }
    return this.#present(project, row);
  }

  /** Puts an earlier deploy live, or one that was held. Nothing is built. */
  async rollBackTo(project: Project, id: string, confirm: boolean): Promise<Deploy> {
    const row = await this.#row(project, id);
    if (row.status !== "succeeded") {
      throw new RequestError(
        409,
        "deploy_not_ready",
        `This deploy is ${row.status}. Pick one that succeeded.`,
      );
    }
    await rollBack(project, row, confirm, this.#stopping.signal, this.parts);
    return this.get(project, id);
  }

  /** The picture that a link to it shows. */
  async picture(project: Project, id: string): Promise<Buffer> {
    const picture = await this.parts.blobs.get(pictureKey(await this.#row(project, id)));
    return (
      picture ?? Promise.reject(new RequestError(404, "no_picture", "This deploy has no picture of its own."))
    );
  }

  /** Takes the site down on every target. With `forGood` its files go too. Its data stays. */
  takeOffline(project: Project, { forGood = false } = {}): Promise<void> {
    const { sites, records, targets, databases } = this.parts;
    return inPublishTurn(project, this.parts, async () => {
      const site = await sites.of(project);
      for (const target of await records.targetsOf(project.id)) {
        await targets[target].takeDown(site, forGood);
      }
      await sites.setOffline(project.id, true);
      databases.environments.changed();
      databases.databases.closeSockets({ projectId: project.id, kind: "live" });
    });
  }

  /** For a switch whose node died, or whose target was away. */
  async #keepResuming(): Promise<void> {
    const { signal } = this.#stopping;
    do {
      await this.#resume(() => true).catch((error) =>
        this.parts.report("Cut-off publishes could not be looked for", error),
      );
    } while (await sleep(RESUME_EVERY_MS, true, { signal, ref: false }).catch(() => false));
  }

  async #resume(isDue: (row: DeployRow) => boolean): Promise<void> {
    const { records, projects, report } = this.parts;
    for (const { project_id } of (await records.marked()).filter(isDue)) {
      await projects
        .get(project_id)
        .then((project) => resumeSwitches(project, this.parts))
        .catch((error) => report("A publish that was cut off is not finished yet", error));
    }
  }

  async #row(project: Project, id: string): Promise<DeployRow> {
    const row = await this.parts.records.find(id);
    if (row?.project_id !== project.id) {
      throw new RequestError(
        404,
        "deploy_not_found",
        `There is no deploy "${id}".`,
        "List them with GET …/deploys.",
      );
    }
    return row;
  }

  async #present(project: Project, row: DeployRow): Promise<Deploy> {
    const [deploy] = await this.#presentAll(project, [row]);
    return deploy as Deploy;
  }

  async #presentAll(project: Project, rows: DeployRow[]): Promise<Deploy[]> {
    const { records, targets, databases, sites } = this.parts;
    if (rows.length === 0) {
      return [];
    }
    const subjects = await subjectsOf(
      project.repository,
      rows.map(({ commit }) => commit),
    );
    const [site, next] = [await sites.of(project), await nextConnection(project.id, databases)];
    const live = site.isOffline
      ? []
      : [await records.live(project.id, "local"), await records.live(project.id, "cloudflare")];
    return rows.map((row) => {
      const { id, commit, target, status, error } = row;
      const connection = row.connection as Connection | null;
      return {
        ...{ id, commit, target, status, error },
        message: subjects.get(commit) ?? "",
        check: row.check as Deploy["check"],
        held: row.held as Hold[] | null,
        sharing: row.sharing as Deploy["sharing"],
        rehearsal: row.rehearsal as Rehearsal | null,
        url: targets[target].url(site, id),
        stableUrl: targets[target].url(site),
        live: live.some((each) => each?.id === id),
        usesEarlierDatabase: connection !== null && !isSameDatabase(connection, next),
        uploadedFiles: row.uploaded_files,
        createdAt: row.created_at.toISOString(),
      };
    });
  }
}
