import { randomUUID } from "node:crypto";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Selectable, sql } from "kysely";
import { LRUCache } from "lru-cache";
import type { Preferences, ProjectChange } from "../api/projects.ts";
import { RequestError, undefinedIfMissing } from "../platform/errors.ts";
import { plainPath } from "../platform/policy/path-spelling.ts";
import type { Policy } from "../platform/policy/policy.ts";
import { WritePolicy } from "../platform/policy/write-policy.ts";
import type { Database } from "../platform/store/database.ts";
import type { Store } from "../platform/store/store.ts";
import { isUuid, type Tables } from "../platform/store/tables.ts";
import { Turns } from "../platform/store/turns.ts";
import { uniqueName } from "./naming.ts";
import { type Checkout, Repository } from "./repository.ts";
import { PACKS, RepositoryRecord } from "./repository-record.ts";
import { SharedRepository } from "./shared-repository.ts";
import { importedVariant, type Layout, type Template } from "./templates.ts";
import type { Tree } from "./tree.ts";

export const DEFAULT_TEMPLATE = "vite-react";
/** A project of an older one is upgraded at start. */
export const PROJECT_FORMAT = 2;

// Longer than any git command may run.
const COPY_IDLE_MS = 60 * 60_000;
const MAKING_MS = 60 * 60_000;
const CHECKOUT_CACHE_BYTES = 48 * 2 ** 20;

export type Project = {
  id: string;
  position: number;
  name: string;
  /** The secret part of its preview's address. */
  previewName: string;
  title: string;
  preferences: Preferences | null;
  /** Files and folders that agents may not change. */
  locks: string[];
  createdAt: Date;
  /** null for the administrator's own. */
  accountId: string | null;
  template: Template;
  policy: WritePolicy;
  repository: Repository;
};

type Parts = {
  store: Store;
  /** Holds one bare repository for each project; with a shared store, copies of those in use. */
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
    `There is no project "${idOrName}".`,
    "List them with GET /v1/projects.",
  );
}

export class Projects {
  readonly #parts: Parts;
  readonly #policies = new Map<Template, WritePolicy>();
  readonly #refreshes = new Turns();
  readonly #checkouts = new LRUCache<string, Checkout>({
    max: 64,
    maxSize: CHECKOUT_CACHE_BYTES,
    sizeCalculation: ({ tree }) => tree.size + 1,
  });
  #onCommit: ((projectId: string) => void) | undefined;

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

  /**
   * `fill` stores what the project must not be seen without. It may run `insert` in its own transaction;
   * otherwise the row comes after it. So a process that dies halfway leaves no project.
   */
  async create(
    title: string,
    template: Template,
    accountId?: string,
    fill?: (id: string, insert: (transaction: Database) => Promise<void>) => Promise<unknown>,
  ): Promise<Project> {
    const id = randomUUID();
    const layout = template.isImported ? JSON.stringify({ databaseTypes: template.databaseTypes }) : null;
    const row = {
      id,
      name: uniqueName(title),
      format: PROJECT_FORMAT,
      title,
      template: template.name,
      layout,
      account_id: accountId,
    };
    const insert = async (database: Database) => {
      const query = database.insertInto("projects").values(row);
      await query.onConflict((conflict) => conflict.column("id").doNothing()).execute();
      await database.deleteFrom("deleted_projects").where("id", "=", id).execute();
    };
    // If this process dies first, the collector removes the files.
    const not_before = new Date(Date.now() + MAKING_MS);
    await this.#parts.store.database.insertInto("deleted_projects").values({ id, not_before }).execute();
    try {
      await this.repository(id).create();
      await fill?.(id, insert);
      await insert(this.#parts.store.database);
    } catch (error) {
      if (!(await this.find(id))) {
        await this.removeFiles(id);
      }
      throw error;
    }
    return this.get(id);
  }

  async find(idOrName: string): Promise<Project | undefined> {
    if (!/^[a-z0-9-]+$/.test(idOrName)) {
      return undefined;
    }
    const row = await this.#parts.store.database
      .selectFrom("projects")
      .selectAll()
      .where(isUuid(idOrName) ? "id" : "name", "=", idOrName)
      .executeTakeFirst();
    return row && this.#upgraded(row);
  }

  async withPreviewName(name: string): Promise<Project | undefined> {
    const query = this.#parts.store.database.selectFrom("projects").selectAll();
    const row = await query.where(sql`coalesce(preview_name, name)`, "=", name).executeTakeFirst();
    return row && this.#upgraded(row);
  }

  async getOfAnyFormat(id: string): Promise<Project> {
    return this.#fromRow(
      await this.#parts.store.database
        .selectFrom("projects")
        .selectAll()
        .where("id", "=", id)
        .executeTakeFirstOrThrow(),
    );
  }

  async get(idOrName: string): Promise<Project> {
    const project = await this.find(idOrName);
    if (!project) {
      throw projectNotFound(idOrName);
    }
    return project;
  }

  /** Newest first, starting after the project whose `position` is `before`. */
  async list(
    limit: number,
    before?: number,
    within?: { accountId?: string; ids: string[] },
  ): Promise<Project[]> {
    const rows = await this.#parts.store.database
      .selectFrom("projects")
      .selectAll()
      .where("position", "<", before ?? Number.MAX_SAFE_INTEGER)
      // Without statistics, Postgres takes a bare `in` to match few rows, and sorts the whole table.
      .where(sql<boolean>`case when template = any(${[...this.#parts.templates.keys()]}) then true end`)
      .$if(within !== undefined, (query) =>
        query.where(
          sql<boolean>`(account_id = ${within?.accountId ?? null} or id = any(${within?.ids}::uuid[]))`,
        ),
      )
      .orderBy("position", "desc")
      .limit(limit)
      .execute();
    return rows.map((row) => this.#fromRow(row));
  }

  /** The name stays, and with it every address. */
  async change({ id }: Project, { title, preferences }: ProjectChange): Promise<Project> {
    if (title || preferences) {
      await this.#parts.store.database
        .updateTable("projects")
        .set({ title, preferences: preferences && JSON.stringify(preferences) })
        .where("id", "=", id)
        .execute();
    }
    return this.get(id);
  }

  async setLocks({ id }: Project, spelled: string[]): Promise<string[]> {
    const paths = [...new Set(spelled.map(plainPath))].sort();
    if (paths.includes("")) {
      const message = "Name a file or a folder, such as src/pages. To have nothing changed, use plan mode.";
      throw new RequestError(400, "invalid_request", message);
    }
    const update = this.#parts.store.database.updateTable("projects").set({ locks: JSON.stringify(paths) });
    await update.where("id", "=", id).execute();
    return paths;
  }

  async renewPreview({ id, title }: Project): Promise<Project> {
    const update = this.#parts.store.database
      .updateTable("projects")
      .set({ preview_name: uniqueName(title) });
    await update.where("id", "=", id).execute();
    return this.get(id);
  }

  async remove({ id }: Pick<Project, "id">): Promise<void> {
    await this.#parts.store.database.transaction().execute(async (transaction) => {
      await transaction.deleteFrom("projects").where("id", "=", id).execute();
      await transaction
        .insertInto("deleted_projects")
        .values({ id })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    });
    // A request may still be writing there. The collector removes what is left.
    await this.removeFiles(id).catch(console.error);
  }

  async removeFiles(id: string): Promise<void> {
    await this.#parts.store.blobs.removeAll(blobKey(id));
    await rm(this.repository(id).dir, { recursive: true, force: true, maxRetries: 3 });
  }

  /** With a shared store, frees this node's copies of repositories that it hasn't used for an hour. */
  async removeIdleCopies(): Promise<number> {
    const { dir, store } = this.#parts;
    let removed = 0;
    for (const name of (store.shared && (await readdir(dir).catch(undefinedIfMissing))) || []) {
      const copy = join(dir, name);
      await this.#refreshes.take(copy, async () => {
        const usedAt = (await stat(copy).catch(undefinedIfMissing))?.mtimeMs ?? Date.now();
        if (Date.now() - usedAt > COPY_IDLE_MS) {
          await rm(copy, { recursive: true, force: true });
          removed += 1;
        }
      });
    }
    return removed;
  }

  /** Needs no template, so it also reaches projects whose template was removed. */
  repository(id: string): Repository {
    const { dir, store } = this.#parts;
    const location = join(dir, `${id}.git`);
    const repository = store.shared
      ? new SharedRepository(
          location,
          this.#checkouts,
          new RepositoryRecord(store, id, blobKey(id, PACKS)),
          this.#refreshes,
        )
      : new Repository(location, this.#checkouts);
    repository.onCommit = () => this.#onCommit?.(id);
    return repository;
  }

  /** Tells `listener` whenever this node may have moved a project's main. */
  onCommit(listener: (projectId: string) => void): void {
    this.#onCommit = listener;
  }

  /** One that isn't would look unpublished and empty. */
  #upgraded(row: Selectable<Tables["projects"]>): Project {
    const project = this.#fromRow(row);
    if (row.format < PROJECT_FORMAT) {
      throw new RequestError(
        503,
        "not_upgraded",
        "This project could not be upgraded. The service's log has the cause: mend that, and start it again.",
      );
    }
    return project;
  }

  #fromRow(row: Selectable<Tables["projects"]>): Project {
    const base = this.template(row.template);
    const template = row.layout ? importedVariant(base, row.layout as Layout) : base;
    return {
      id: row.id,
      position: Number(row.position),
      name: row.name,
      previewName: row.preview_name ?? row.name,
      title: row.title,
      preferences: row.preferences as Preferences | null,
      locks: (row.locks ?? []) as string[],
      createdAt: row.created_at,
      accountId: row.account_id,
      template,
      policy: this.policyFor(template),
      repository: this.repository(row.id),
    };
  }
}
