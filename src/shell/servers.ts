import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { cp, rm } from "node:fs/promises";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import type { ReadableStream as NodeReadableStream } from "node:stream/web";
import { setTimeout as sleep } from "node:timers/promises";
import type { ServerInfo } from "../api/team.ts";
import { Refusal, RequestError } from "../errors.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import type { Project } from "../projects/projects.ts";
import { startAndEnd } from "./output.ts";
import { type Command, REGISTRY_PORT, type Shell, type StartedCommand } from "./shell.ts";

const VERSION_PREFIX = "server-";
const WAIT_FOR_PORT_MS = 15_000;
const POLL_MS = 100;
const LISTED_OUTPUT_LENGTH = 4000;

type Server = StartedCommand & {
  id: string;
  project: Project;
  command: string;
  startedAt: string;
  redact(text: string): string;
  /** Resolves when the process, its folder and its entry are gone. */
  removed: Promise<void>;
};

async function portOf({ process }: StartedCommand): Promise<number | undefined> {
  return (await process.listeningPorts()).find((port) => port !== REGISTRY_PORT);
}

/** Commands that go on in the background, after their run, until they are stopped or the service is. */
export class Servers {
  readonly #shell: Shell;
  readonly #dir: string;
  readonly #addresses: PreviewAddresses;
  readonly #running = new Map<string, Server>();

  constructor(shell: Shell, dir: string, addresses: PreviewAddresses) {
    this.#shell = shell;
    this.#dir = dir;
    this.#addresses = addresses;
  }

  /** Starts the command in a copy of `dir`, and waits a little for it to listen. Refuses if it ends first. */
  async start(
    project: Project,
    { signal, ...command }: Command,
    redact: Server["redact"],
  ): Promise<ServerInfo> {
    const { maxServers, shownCharacters } = this.#shell.limits;
    if (this.#of(project).length >= maxServers) {
      throw new Refusal(
        `This project has ${maxServers} background commands already. Ask the user to stop one.`,
      );
    }
    const id = randomBytes(4).toString("hex");
    const dir = join(this.#dir, id);
    await cp(command.dir, dir, { recursive: true, verbatimSymlinks: true });
    const started = await this.#shell.start({ ...command, dir });
    const removed = started.ended.then(async () => {
      this.#running.delete(id);
      await rm(dir, { recursive: true, force: true }).catch(console.error);
    });
    const server = {
      ...started,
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
    return this.#describe(server);
  }

  list(project: Project): Promise<ServerInfo[]> {
    return Promise.all(this.#of(project).map((server) => this.#describe(server)));
  }

  async stop(project: Project, id: string): Promise<void> {
    const server = this.#of(project).find((candidate) => candidate.id === id);
    if (!server) {
      throw new RequestError(
        404,
        "server_not_found",
        `No server "${id}" is running. List them with GET …/servers.`,
      );
    }
    await this.#stop(server);
  }

  /** Stops a project's servers, or all of them. */
  async stopAll(project?: Project): Promise<void> {
    await Promise.all(
      (project ? this.#of(project) : [...this.#running.values()]).map((server) => this.#stop(server)),
    );
  }

  /** Answers a request to a server's own origin. Gives nothing if `version` names no listening server. */
  async serve(
    project: Project,
    version: string | undefined,
    request: Request,
  ): Promise<Response | undefined> {
    const server = this.#of(project).find(({ id }) => version === VERSION_PREFIX + id);
    const port = server && (await portOf(server));
    if (!port) {
      return undefined;
    }
    const socket = await server.process.connect(port);
    const { pathname, search } = new URL(request.url);
    const outgoing = httpRequest({
      createConnection: () => socket,
      method: request.method,
      path: pathname + search,
      headers: { ...Object.fromEntries(request.headers), connection: "close" },
      signal: request.signal,
    });
    // A failure here also rejects the wait for the response.
    pipeline(
      request.body ? Readable.fromWeb(request.body as NodeReadableStream) : Readable.from([]),
      outgoing,
      () => {},
    );
    const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
    const headers = Object.entries(answer.headersDistinct)
      .filter(([name]) => name !== "connection" && name !== "transfer-encoding")
      .flatMap(([name, values = []]) => values.map((value): [string, string] => [name, value]));
    const hasBody = ![204, 205, 304].includes(answer.statusCode ?? 0);
    return new Response(hasBody ? (Readable.toWeb(answer) as ReadableStream) : null, {
      status: answer.statusCode,
      headers,
    });
  }

  #of(project: Project): Server[] {
    return [...this.#running.values()].filter((server) => server.project.id === project.id);
  }

  async #stop(server: Server): Promise<void> {
    await server.process.stop();
    await server.removed;
  }

  async #describe(server: Server): Promise<ServerInfo> {
    const { id, project, command, startedAt, redact } = server;
    const url = (await portOf(server)) ? this.#addresses.url(project.name, VERSION_PREFIX + id) : null;
    return {
      id,
      command: redact(command),
      url,
      startedAt,
      output: redact(server.output.text).slice(-LISTED_OUTPUT_LENGTH),
    };
  }
}
