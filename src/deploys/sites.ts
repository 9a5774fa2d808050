import { sql } from "kysely";
import type { Lock } from "../edge/lock.ts";
import { RequestError } from "../platform/errors.ts";
import type { Database } from "../platform/store/database.ts";
import { uniqueName } from "../projects/naming.ts";
import type { Project } from "../projects/projects.ts";

const MAX_DOMAINS = 20;
const NAMES_KEPT = 10;

/** A project's live site. Its `name` is for good, and has nothing in common with the preview's secret one. */
export type SiteRecord = {
  projectId: string;
  name: string;
  isOffline: boolean;
  lock: Lock | null;
  /** The names that its owner has picked, the present one first. The others lead to it. */
  labels: string[];
  domains: { host: string; hasArrived: boolean }[];
};

export const isDomain = (host: string): boolean => host.includes(".");

export class Sites {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** It gets its name when it is first asked for. */
  async of({ id, title }: Pick<Project, "id" | "title">): Promise<SiteRecord> {
    const known = await this.#where("project_id", id);
    if (known) {
      return known;
    }
    const insert = this.#database.insertInto("sites").values({ project_id: id, name: uniqueName(title) });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
    return this.of({ id, title });
  }

  /** By its own name, one that was picked, or a domain. */
  async at(host: string): Promise<SiteRecord | undefined> {
    const query = this.#database.selectFrom("site_hosts").select("project_id").where("host", "=", host);
    const row = await query.executeTakeFirst();
    return row ? this.#where("project_id", row.project_id) : this.#where("name", host);
  }

  /** A name or a domain. It belongs to the first project that asks. */
  async addHost({ projectId, name, domains, labels }: SiteRecord, host: string): Promise<void> {
    if (isDomain(host) && domains.length >= MAX_DOMAINS) {
      throw new RequestError(
        409,
        "too_many_domains",
        `A site may have ${MAX_DOMAINS} domains. Remove one first.`,
      );
    }
    const { rows } = await sql`insert into site_hosts (host, project_id) select ${host}, ${projectId}::uuid
      where not exists (select from sites where name = ${host} and name <> ${name})
        and not exists (select from projects where coalesce(preview_name, name) = ${host})
      on conflict (host) do update set added_at = case when ${isDomain(host)} then site_hosts.added_at else now() end
      where site_hosts.project_id = excluded.project_id returning host`.execute(this.#database);
    if (rows.length === 0) {
      const advice = isDomain(host) ? "Remove it from that project first." : "Pick another name.";
      throw new RequestError(409, "host_taken", `${host} is in use. ${advice}`);
    }
    for (const old of isDomain(host) ? [] : labels.filter((label) => label !== host).slice(NAMES_KEPT - 1)) {
      await this.removeHost(projectId, old);
    }
  }

  async removeHost(projectId: string, host: string): Promise<void> {
    await this.#database
      .deleteFrom("site_hosts")
      .where("project_id", "=", projectId)
      .where("host", "=", host)
      .execute();
  }

  async noteArrival(host: string): Promise<void> {
    await this.#database
      .updateTable("site_hosts")
      .set({ has_arrived: true })
      .where("host", "=", host)
      .execute();
  }

  async setLock(projectId: string, lock: Lock | null): Promise<void> {
    const update = this.#database.updateTable("sites").set({ lock: lock && JSON.stringify(lock) });
    await update.where("project_id", "=", projectId).execute();
  }

  async setOffline(projectId: string, is_offline: boolean, transaction = this.#database): Promise<void> {
    await transaction.updateTable("sites").set({ is_offline }).where("project_id", "=", projectId).execute();
  }

  async #where(column: "project_id" | "name", value: string): Promise<SiteRecord | undefined> {
    const row = await this.#database
      .selectFrom("sites")
      .selectAll()
      .where(column, "=", value)
      .executeTakeFirst();
    if (!row) {
      return undefined;
    }
    const query = this.#database.selectFrom("site_hosts").select(["host", "has_arrived as hasArrived"]);
    const hosts = await query.where("project_id", "=", row.project_id).orderBy("added_at").execute();
    return {
      projectId: row.project_id,
      name: row.name,
      isOffline: row.is_offline,
      lock: row.lock as Lock | null,
      labels: hosts.flatMap(({ host }) => (isDomain(host) ? [] : host)).reverse(),
      domains: hosts.filter(({ host }) => isDomain(host)),
    };
  }
}
