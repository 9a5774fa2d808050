import { randomBytes } from "node:crypto";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ServerInfo } from "../../api/team.ts";
import { Refusal } from "../../platform/errors.ts";
import { forwardRequest } from "../../platform/forward-request.ts";
import type { PreviewAddresses } from "../../preview/addresses.ts";
import type { Project } from "../../projects/projects.ts";
import { startAndEnd } from "./output.ts";
import { type Command, REGISTRY_PORT, type Shell, type StartedCommand } from "./shell.ts";

export const VERSION_PREFIX = "server-";
const WAIT_FOR_PORT_MS = 15_000;
const POLL_MS = 100;
const LISTED_OUTPUT_LENGTH = 4000;
const MAX_ENDED = 200;
const ENDED_PER_PROJECT = 5;

type Server = StartedCommand & {
  id: string;
  project: Owner;
  command: string;
  startedAt: string;
  redact(text: string): string;
  /** Its start was reported as a success, and nobody has stopped it. */
  isWanted: boolean;
  /** Resolves when the process, its folder and its entry are gone. */
  removed: Promise<void>;
};

async function portOf({ process }: StartedCommand): Promise<number | undefined> {
  return (await process.listeningPorts()).find((port) => port !== REGISTRY_PORT);
}

function infoOf({ id, command, startedAt, output, redact }: Server, url: string | null): ServerInfo {
  return {
    id,
    command: redact(command),
    url,
    startedAt,
    output: redact(output.text).slice(-LISTED_OUTPUT_LENGTH),
  };
}

type Owner = Pick<Project, "id" | "name" | "previewName">;

/** The background commands of this node. They go on after their run, until they are stopped or the node is. */
export class LocalServers {
  readonly #shell: Shell;
  readonly #dir: string;
  readonly #addresses: PreviewAddresses;
  readonly #running = new Map<string, Server>();
  #ended: { projectId: string; info: ServerInfo }[] = [];

  constructor(shell: Shell, dir: string, addresses: PreviewAddresses) {
    this.#shell = shell;
    this.#dir = dir;
    this.#addresses = addresses;
  }

  /** Starts the command in a copy of `dir`, and waits a little for it to listen. Refuses if it ends first. */
  async start(
    project: Owner,
    { signal, ...command }: Command,
    redact: Server["redact"],
  ): Promise<ServerInfo> {
    const { shownCharacters } = this.#shell.limits;
    const id = randomBytes(4).toString("hex");
    const dir = join(this.#dir, id);
    await cp(command.dir, dir, { recursive: true, verbatimSymlinks: true });
    const started = await this.#shell.start({ ...command, dir });
    const removed = started.ended.then(async () => {
      const { code } = await started.process.exited;
      this.#running.delete(id);
      if (server.isWanted) {
        const info = { ...infoOf(server, null), exit: { code } };
        this.#ended = [...this.#ended, { projectId: project.id, info }].slice(-MAX_ENDED);
      }
      await rm(dir, { recursive: true, force: true }).catch(console.error);
    });
    const server: Server = {
      ...started,
      isWanted: false,
      id,
      project,
      command: command.command,
      redact,
      removed,
      startedAt: new Date().toISOString(),
    };
    this.#running.set(id, server);

    const giveUpAt = Date.now() + WAIT_FOR_PORT_MS;
    while (this.#running.has(id) && !signal?.aborted && Date.now() < giveUpAt && !(await portOf(server))) {
      await sleep(POLL_MS);
    }
    if (signal?.aborted || !this.#running.has(id)) {
      await this.#stop(server);
      const { code } = await server.process.exited;
      throw new Refusal(
        `It ended at once, with exit code ${code}.\n${startAndEnd(redact(server.output.text), shownCharacters)}`,
      );
    }
    server.isWanted = true;
    return this.#describe(server);
  }

  /** Those that run, then the latest that ended by themselves. */
  async list(projectId: string): Promise<ServerInfo[]> {
    const ended = this.#ended.filter((entry) => entry.projectId === projectId).slice(-ENDED_PER_PROJECT);
    const running = await Promise.all(this.#of(projectId).map((server) => this.#describe(server)));
    return [...running, ...ended.map(({ info }) => info)];
  }

  /** Stops or forgets those that match, and says whether there were any. */
  async stop(which: { projectId?: string; id?: string } = {}): Promise<boolean> {
    const ofProject = which.projectId ? this.#of(which.projectId) : [...this.#running.values()];
    const chosen = ofProject.filter(({ id }) => id === (which.id ?? id));
    await Promise.all(chosen.map((server) => this.#stop(server)));
    const forgotten = this.#ended.filter(
      ({ projectId, info }) => projectId === which.projectId && info.id === (which.id ?? info.id),
    );
    this.#ended = this.#ended.filter((entry) => !forgotten.includes(entry));
    return chosen.length + forgotten.length > 0;
  }

  /** Answers a request to a server's own origin. Gives nothing if `version` names no listening server. */
  async serve(projectId: string, version: string, request: Request): Promise<Response | undefined> {
    const server = this.#of(projectId).find(({ id }) => version === VERSION_PREFIX + id);
    const port = server && (await portOf(server));
    if (!port) {
      return undefined;
    }
    const socket = await server.process.connect(port);
    return forwardRequest(request, { createConnection: () => socket });
  }

  #of(projectId: string): Server[] {
    return [...this.#running.values()].filter((server) => server.project.id === projectId);
  }

  async #stop(server: Server): Promise<void> {
    server.isWanted = false;
    await server.process.stop();
    await server.removed;
  }

  async #describe(server: Server): Promise<ServerInfo> {
    const { id, project } = server;
    const url = (await portOf(server)) ? this.#addresses.url(project.previewName, VERSION_PREFIX + id) : null;
    return infoOf(server, url);
  }
}
