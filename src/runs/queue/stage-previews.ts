import { onceOpen, socketRelay } from "../../backend/realtime/socket-relay.ts";
import { PreviewError } from "../../platform/errors.ts";
import { undefinedIfGone } from "../../platform/nodes/nodes.ts";
import { STAGE_PREFIX, stageVersion } from "../../preview/addresses.ts";
import type { SocketEnd } from "../../preview/app.ts";
import type { Previews } from "../../preview/previews.ts";
import type { AppFor } from "../../preview/project-app.ts";
import type { Project } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import type { LiveRun } from "../life/live-run.ts";
import type { RunServices } from "../run-services.ts";
import type { Worker } from "./worker.ts";

type Parts = Pick<RunServices, "records" | "nodes"> & { worker: Worker; previews: Previews; appFor: AppFor };

async function headOf({ repository }: Project): Promise<Tree | undefined> {
  const head = await repository.head();
  return head ? repository.tree(head) : undefined;
}

/** Previews of work in progress, served by the node that has the run. */
export class StagePreviews {
  readonly #parts: Parts;
  readonly #lastBuilt = new WeakMap<LiveRun, Tree>();
  readonly #serveOn;
  readonly #openOn;

  constructor(parts: Parts) {
    const { nodes, worker, previews } = parts;
    this.#parts = parts;
    this.#serveOn = nodes.relay<{ runId: string; studioOrigins: string[] }>(
      "stage",
      async (request, about) => {
        const run = worker.live(about.runId);
        const tree = run && ((await this.#lastThatBuilt(run)) ?? (await headOf(run.parts.project)));
        const app = tree && (await run.stageApp(tree));
        return app && previews.serve(app, request, about);
      },
    );
    this.#openOn = socketRelay(nodes, ({ runId, url }, client) => {
      const open = async () => {
        const backend = (await worker.live(runId)?.stageApp())?.backend;
        return (
          (backend?.kind === "proxied" && backend.openSocket?.(url, client)) ||
          Promise.reject(new Error("The stage has no Realtime."))
        );
      };
      return onceOpen(open(), client);
    });
  }

  /** Gives nothing unless `version` names the stage of a run that a node is working on. */
  async serve(
    project: Project,
    version: string | undefined,
    request: Request,
    studioOrigins: string[],
  ): Promise<Response | undefined> {
    const run = await this.#runAt(project, version);
    return run && this.#serveOn(run.nodeId, request, { runId: run.id, studioOrigins }).catch(undefinedIfGone);
  }

  /** The same for its Realtime. */
  async socketsOf(
    project: Project,
    version: string | undefined,
  ): Promise<((url: string, client: SocketEnd) => SocketEnd) | undefined> {
    const run = await this.#runAt(project, version);
    return (
      run && ((url, client) => onceOpen(this.#openOn(run.nodeId, { runId: run.id, url }, client), client))
    );
  }

  async #runAt(
    project: Project,
    version: string | undefined,
  ): Promise<{ id: string; nodeId: string } | undefined> {
    const run = version?.startsWith(STAGE_PREFIX)
      ? await this.#parts.records.activeIn(project.id)
      : undefined;
    return run?.nodeId && version === stageVersion(run.id) ? { id: run.id, nodeId: run.nodeId } : undefined;
  }

  /** Halfway through a change a stage often doesn't build, and its watcher would see only errors. */
  async #lastThatBuilt(run: LiveRun): Promise<Tree | undefined> {
    const { previews, appFor } = this.#parts;
    const tree = run.stageTree;
    const building = tree && previews.build(await appFor(run.parts.project, tree));
    const built = await building?.catch((error) =>
      error instanceof PreviewError ? undefined : Promise.reject(error),
    );
    if (tree && built?.site) {
      this.#lastBuilt.set(run, tree);
    }
    return this.#lastBuilt.get(run);
  }
}
