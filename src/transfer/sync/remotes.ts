import { setTimeout as sleep } from "node:timers/promises";
import type { RemoteRequest, RemoteStatus } from "../../api/remote.ts";
import { hasCode, RequestError } from "../../platform/errors.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import type { Cipher } from "../../platform/store/cipher.ts";
import type { Database } from "../../platform/store/database.ts";
import type { Locks } from "../../platform/store/turns.ts";
import type { Project, Projects } from "../../projects/projects.ts";
import { listed } from "../adopt/wording.ts";
import { leaveOutBy } from "../app-files.ts";
import { checkBranch, connectionTo, credentialsOf, withClone } from "../remote.ts";
import { Exchange, type Keep, type Link, type Outcome } from "./exchange.ts";
import { RemoteCopy } from "./remote-copy.ts";

const POLL_MS = 2 * 60_000;
const MAX_TRIES = 3;

type Parts = {
  database: Database;
  locks: Locks;
  cipher: Cipher;
  projects: Projects;
  policy: Policy;
  env: NodeJS.ProcessEnv;
  report(what: string, error: unknown): void;
};

type Remote = {
  url: string;
  username: string;
  password: string;
  link: Link;
  conflicts: string[];
  conflictLines?: Outcome["conflictLines"];
  failure?: string;
  syncedAt: string | null;
};

function noRemote(): RequestError {
  return new RequestError(
    409,
    "no_remote",
    "This project has no remote.",
    "Set one with PUT /v1/projects/{id}/remote.",
  );
}

function statusOf(
  { url, password, link, conflicts, conflictLines = [], failure, syncedAt }: Remote,
  head: string | null,
): RemoteStatus {
  const conflictBranch = (conflicts.length > 0 && link.aside?.branch) || null;
  const about = {
    url,
    branch: link.branch,
    hasPassword: password !== "",
    conflicts,
    conflictLines,
    conflictBranch,
    syncedAt,
  };
  if (failure) {
    return { ...about, status: "failed", message: failure };
  }
  if (conflicts.length > 0) {
    const message = `Both sides changed ${listed(conflicts)} in the same places, so neither was touched. The project's changes are on the remote's branch ${conflictBranch}: merge it there, or choose whose lines to keep in those places.`;
    return { ...about, status: "conflict", message };
  }
  return head && head === link.base?.local
    ? { ...about, status: "in_step", message: `In step with ${link.branch}.` }
    : { ...about, status: "behind", message: "The project's next or newest commit is still to be pushed." };
}

/** Keeps projects in step with their remotes: after each commit, every few minutes, and when asked. */
export class Remotes {
  readonly #parts: Parts;
  readonly #stopping = new AbortController();
  /** Projects whose next round has yet to begin, so that a burst of commits makes one. */
  readonly #due = new Set<string>();
  readonly #running = new Set<Promise<void>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    this.#parts.projects.onCommit((projectId) => this.#syncSoon(projectId));
    void this.#poll();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#running);
  }

  async status(project: Project): Promise<RemoteStatus | null> {
    const remote = await this.#load(project.id);
    return remote ? statusOf(remote, await project.repository.head()) : null;
  }

  /** A remote that can't be read is refused, and not stored. `known` is the link of a project just imported from it. */
  set(project: Project, request: RemoteRequest, known?: Omit<Link, "branch">): Promise<RemoteStatus> {
    return this.#inTurn(project.id, async () => {
      const old = await this.#load(project.id);
      const given = credentialsOf(request);
      const isSame = old?.url === given.url;
      const credentials = isSame && request.password === undefined && !given.password ? old : given;
      const { usual = "main" } = await this.#withRemote(credentials, (remote) => remote.branches());
      const branch = checkBranch(request.branch ?? (isSame ? old.link.branch : usual));
      const link = isSame && old.link.branch === branch ? old.link : { root: "", ...known, branch };
      const { url, username, password } = credentials;
      return this.#sync(project, { url, username, password, link, conflicts: [], syncedAt: null });
    });
  }

  sync(project: Project, keep?: Keep): Promise<RemoteStatus> {
    return this.#inTurn(project.id, async () =>
      this.#sync(project, (await this.#load(project.id)) ?? (await Promise.reject(noRemote())), keep),
    );
  }

  async forget({ id }: Project): Promise<void> {
    await this.#inTurn(id, () =>
      this.#parts.database.deleteFrom("remotes").where("project_id", "=", id).execute(),
    );
  }

  async #poll(): Promise<void> {
    const { signal } = this.#stopping;
    const { database, report } = this.#parts;
    while (await sleep(POLL_MS, true, { signal, ref: false }).catch(() => false)) {
      const rows = await database
        .selectFrom("remotes")
        .select("project_id")
        .execute()
        .catch((error) => void report("The remotes could not be listed", error));
      for (const { project_id } of rows ?? []) {
        await this.#syncSoon(project_id);
      }
    }
  }

  /** Never rejects. */
  async #syncSoon(projectId: string): Promise<void> {
    if (this.#due.has(projectId) || this.#stopping.signal.aborted) {
      return;
    }
    this.#due.add(projectId);
    const round = this.#round(projectId).catch((error) => {
      this.#due.delete(projectId);
      this.#parts.report("A remote is tried again later", error);
    });
    this.#running.add(round);
    await round;
    this.#running.delete(round);
  }

  async #round(projectId: string): Promise<void> {
    if (!(await this.#load(projectId))) {
      this.#due.delete(projectId);
      return;
    }
    await this.#inTurn(projectId, async () => {
      this.#due.delete(projectId);
      const [project, remote] = [await this.#parts.projects.find(projectId), await this.#load(projectId)];
      await (project && remote && this.#sync(project, remote));
    });
  }

  /** What the remote or its files cause becomes the status. */
  async #sync(project: Project, remote: Remote, keep?: Keep): Promise<RemoteStatus> {
    const after = await this.#exchange(project, remote, keep).then(
      (outcome): Remote => {
        const isInStep = outcome?.conflicts.length === 0;
        return {
          ...remote,
          ...outcome,
          failure: undefined,
          syncedAt: isInStep ? new Date().toISOString() : remote.syncedAt,
        };
      },
      (error: unknown) =>
        error instanceof RequestError
          ? { ...remote, failure: error.plain ?? error.message }
          : Promise.reject(error),
    );
    await this.#save(project.id, after);
    return statusOf(after, await project.repository.head());
  }

  async #exchange(project: Project, stored: Remote, keep?: Keep, tries = 1): Promise<Outcome | undefined> {
    const { policy, projects } = this.#parts;
    const head = await project.repository.head();
    if (!head) {
      return undefined;
    }
    return this.#withRemote(stored, async (remote) => {
      const parts = {
        project,
        remote,
        keep,
        leaveOut: leaveOutBy(policy.imports.leaveOut),
        templates: projects.templates,
      };
      return new Exchange(parts, stored.link).run(head, (await remote.branches()).tips);
    }).catch((error: unknown) =>
      hasCode(error, "remote_ahead", "project_ahead") && tries < MAX_TRIES
        ? this.#exchange(project, stored, keep, tries + 1)
        : Promise.reject(error),
    );
  }

  #withRemote<Result>(
    { url, username, password }: Pick<Remote, "url" | "username" | "password">,
    use: (remote: RemoteCopy) => Promise<Result>,
  ): Promise<Result> {
    const connection = connectionTo({ url, username, password }, this.#parts.env);
    return withClone((clone) => use(new RemoteCopy(clone, connection)));
  }

  #inTurn<Result>(projectId: string, work: () => Promise<Result>): Promise<Result> {
    return this.#parts.locks.take(`remote ${projectId}`, work);
  }

  async #load(projectId: string): Promise<Remote | undefined> {
    const { database, cipher } = this.#parts;
    const row = await database
      .selectFrom("remotes")
      .selectAll()
      .where("project_id", "=", projectId)
      .executeTakeFirst();
    const signIn = cipher.open(row?.sealed_sign_in ?? "", `${projectId} remote`);
    return row && { ...(row.remote as Remote), username: "", password: "", ...JSON.parse(signIn ?? "{}") };
  }

  async #save(projectId: string, { username, password, ...rest }: Remote): Promise<void> {
    const { database, cipher } = this.#parts;
    const row = {
      remote: JSON.stringify(rest),
      sealed_sign_in: cipher.seal(JSON.stringify({ username, password }), `${projectId} remote`),
    };
    await database
      .insertInto("remotes")
      .values({ project_id: projectId, ...row })
      .onConflict((conflict) => conflict.column("project_id").doUpdateSet(row))
      .execute();
  }
}
