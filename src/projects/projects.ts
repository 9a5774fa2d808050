import { randomUUID } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Selectable } from "kysely";
import { LRUCache } from "lru-cache";
import { RequestError, undefinedIfMissing } from "../errors.ts";
import type { Policy } from "../policy/policy.ts";
import { WritePolicy } from "../policy/write-policy.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Database } from "../store/database.ts";
import { isUuid, type Tables } from "../store/tables.ts";
import { uniqueName } from "./naming.ts";
import { type Checkout, Repository } from "./repository.ts";
import type { Template } from "./templates.ts";
import type { Tree } from "./tree.ts";

export const DEFAULT_TEMPLATE = "vite-react";

const CHECKOUT_CACHE_BYTES = 48 * 2 ** 20;

export type Project = {
  id: string;
  position: number;
  name: string;
  title: string;
  createdAt: Date;
  /** null for the administrator's own. */
  accountId: string | null;
  template: Template;
  policy: WritePolicy;
  repository: Repository;
};

type Parts = {
  database: Database;
  blobs: Blobs;
  /** Holds one bare repository for each project. */
  dir: string;
  templates: ReadonlyMap<string, Template>;
  filePolicy: Policy["files"];
};

/** The files at a commit. Before its first commit a project is its template. */
export async function treeAt(project: Project, commit: string | null): Promise<Tree> {
  return commit ? project.repository.tree(commit) : project.template.tree;
}

/** The key of one of a project's blobs. They are removed with the project. */
export function blobKey(projectId: string, ...parts: string[]): string {
  return ["projects", projectId, ...parts].join("/");
}

export function projectNotFound(idOrName: string): RequestError {
  return new RequestError(
    404,
    "project_not_found",
    `There is no project "${idOrName}". List them with GET /v1/projects.`,
  );
}

export class Projects {
  readonly #parts: Parts;
  readonly #policies = new Map<Template, WritePolicy>();
  readonly #checkouts = new LRUCache<string, Checkout>({
    max: 200,
    maxSize: CHECKOUT_CACHE_BYTES,
    sizeCalculation: ({ tree }) => tree.size + 1,
  });

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get templates(): Template[] {
    return [...this.#parts.templates.values()];
  }

  template(name: string): Template {
    const template = this.#parts.templates.get(name);
    if (!template) {
      const known = [...this.#parts.templates.keys()].join(", ");
      throw new RequestError(
        400,
        "unknown_template",
        `There is no template "${name}". Use one of: ${known}.`,
      );
    }
    return template;
  }

  policyFor(template: Template): WritePolicy {
    const policy =
      this.#policies.get(template) ?? new WritePolicy(this.#parts.filePolicy, template.protected);
    this.#policies.set(template, policy);
    return policy;
  }

  async create(title: string, template: Template, accountId?: string): Promise<Project> {
    const id = randomUUID();
    await this.#repository(id).create();
    const row = await this.#parts.database
      .insertInto("projects")
      .values({ id, name: uniqueName(title), title, template: template.name, account_id: accountId })
      .returningAll()
      .executeTakeFirstOrThrow();
    return this.#fromRow(row);
  }

  async find(idOrName: string): Promise<Project | undefined> {
    if (!/^[a-z0-9-]+$/.test(idOrName)) {
      return undefined;
    }
    const row = await this.#parts.database
      .selectFrom("projects")
      .selectAll()
      .where(isUuid(idOrName) ? "id" : "name", "=", idOrName)
      .executeTakeFirst();
    return row && this.#fromRow(row);
  }

  async get(idOrName: string): Promise<Project> {
    const project = await this.find(idOrName);
    if (!project) {
      throw projectNotFound(idOrName);
    }
    return project;
  }

  /** Newest first, starting after the project whose `position` is `before`. */
  async list(limit: number, before?: number, accountId?: string): Promise<Project[]> {
    const rows = await this.#parts.database
      .selectFrom("projects")
      .selectAll()
      .where("position", "<", before ?? Number.MAX_SAFE_INTEGER)
      .where("template", "in", [...this.#parts.templates.keys()])
      .$if(accountId !== undefined, (query) => query.where("account_id", "=", accountId ?? null))
      .orderBy("position", "desc")
      .limit(limit)
      .execute();
    return rows.map((row) => this.#fromRow(row));
  }

  async remove(project: Project): Promise<void> {
    await this.#parts.database.deleteFrom("projects").where("id", "=", project.id).execute();
    await this.#parts.blobs.removeAll(blobKey(project.id));
    await rm(project.repository.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  /** A git that was killed leaves lock files, which would block every later change to that ref. */
  async clearStaleLocks(project: Project): Promise<void> {
    const refs = join(project.repository.dir, "refs");
    const names = (await readdir(refs, { recursive: true }).catch(undefinedIfMissing)) ?? [];
    const locks = ["../HEAD.lock", "../packed-refs.lock", ...names.filter((name) => name.endsWith(".lock"))];
    await Promise.all(locks.map((name) => rm(join(refs, name), { force: true })));
  }

  #repository(id: string): Repository {
    return new Repository(join(this.#parts.dir, `${id}.git`), this.#checkouts);
  }

  #fromRow(row: Selectable<Tables["projects"]>): Project {
    const template = this.template(row.template);
    return {
      id: row.id,
      position: Number(row.position),
      name: row.name,
      title: row.title,
      createdAt: row.created_at,
      accountId: row.account_id,
      template,
      policy: this.policyFor(template),
      repository: this.#repository(row.id),
    };
  }
}
