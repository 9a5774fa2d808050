import type { ServerInfo } from "../../api/team.ts";
import { Refusal, RequestError } from "../../platform/errors.ts";
import { type Nodes, undefinedIfGone } from "../../platform/nodes/nodes.ts";
import type { Database } from "../../platform/store/database.ts";
import type { Project } from "../../projects/projects.ts";
import { type LocalServers, VERSION_PREFIX } from "./local-servers.ts";
import type { Command } from "./shell.ts";

type Parts = { local: LocalServers; database: Database; nodes: Nodes; maxServers: number };

/** A project's background commands, on whichever nodes its runs started them. */
export class Servers {
  readonly #parts: Parts;
  readonly #listOn;
  readonly #stopOn;
  readonly #serveOn;

  constructor(parts: Parts) {
    const { local, nodes } = parts;
    this.#parts = parts;
    this.#listOn = nodes.procedure("list servers", (projectId: string) => local.list(projectId));
    this.#stopOn = nodes.procedure("stop servers", (which: { projectId: string; id?: string }) =>
      local.stop(which),
    );
    this.#serveOn = nodes.relay<{ projectId: string; version: string }>("server", (request, about) =>
      local.serve(about.projectId, about.version, request),
    );
  }

  async start(project: Project, command: Command, redact: (text: string) => string): Promise<ServerInfo> {
    const { local, database, nodes, maxServers } = this.#parts;
    if ((await this.list(project)).servers.length >= maxServers) {
      throw new Refusal(
        `This project has ${maxServers} background commands already. Ask the user to stop one.`,
      );
    }
    await database
      .insertInto("server_hosts")
      .values({ project_id: project.id, node_id: nodes.ownId })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return local.start(project, command, redact);
  }

  async list(project: Project): Promise<{ servers: ServerInfo[]; ended?: ServerInfo[] }> {
    const all = (await this.#hosted(project)).flatMap(({ servers }) => servers);
    const ended = all.filter(({ exit }) => exit);
    return { servers: all.filter(({ exit }) => !exit), ...(ended.length > 0 && { ended }) };
  }

  async stop(project: Project, id: string): Promise<void> {
    const nodeId = await this.#hostOf(project, id);
    if (!nodeId || !(await this.#stopOn(nodeId, { projectId: project.id, id }))) {
      throw new RequestError(
        404,
        "server_not_found",
        `No server "${id}" is running.`,
        "List them with GET …/servers.",
      );
    }
  }

  async stopAll(project: Project): Promise<void> {
    for (const { nodeId } of await this.#hosted(project)) {
      await this.#stopOn(nodeId, { projectId: project.id }).catch(undefinedIfGone);
    }
  }

  /** Answers a request to a server's own origin. Gives nothing if `version` names no listening server. */
  async serve(
    project: Project,
    version: string | undefined,
    request: Request,
  ): Promise<Response | undefined> {
    if (!version?.startsWith(VERSION_PREFIX)) {
      return undefined;
    }
    const nodeIds = await this.#nodesOf(project);
    // A body can be sent only once, so with several nodes the right one is found first.
    const nodeId =
      nodeIds.length > 1 ? await this.#hostOf(project, version.slice(VERSION_PREFIX.length)) : nodeIds[0];
    return nodeId
      ? this.#serveOn(nodeId, request, { projectId: project.id, version }).catch(undefinedIfGone)
      : undefined;
  }

  async #nodesOf({ id }: Project): Promise<string[]> {
    const hosts = this.#parts.database.selectFrom("server_hosts").select("node_id");
    return (await hosts.where("project_id", "=", id).execute()).map((row) => row.node_id);
  }

  async #hosted(project: Project): Promise<{ nodeId: string; servers: ServerInfo[] }[]> {
    return Promise.all(
      (await this.#nodesOf(project)).map(async (nodeId) => ({
        nodeId,
        servers: (await this.#listOn(nodeId, project.id).catch(undefinedIfGone)) ?? [],
      })),
    );
  }

  async #hostOf(project: Project, id: string): Promise<string | undefined> {
    return (await this.#hosted(project)).find(({ servers }) => servers.some((server) => server.id === id))
      ?.nodeId;
  }
}
