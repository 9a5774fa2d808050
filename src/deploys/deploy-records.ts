import { randomBytes } from "node:crypto";
import { type Selectable, sql, type Updateable } from "kysely";
import type { Deploy, DeployRequest } from "../api/deploys.ts";
import type { SiteManifest } from "../edge/site.ts";
import type { Database } from "../platform/store/database.ts";
import type { Tables } from "../platform/store/tables.ts";

const MAX_LISTED = 200;
/** A tab may stay open through this many publishes. */
const EARLIER_KEPT = 50;

export type DeployRow = Selectable<Tables["deploys"]>;

export class DeployRecords {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  static insert(
    transaction: Database,
    projectId: string,
    commit: string,
    { target, holdIfBroken = true, confirm = false, copyData = true }: DeployRequest & Pick<Deploy, "target">,
  ): Promise<DeployRow> {
    const values = {
      id: randomBytes(6).toString("hex"),
      project_id: projectId,
      commit,
      target,
      holds_if_broken: holdIfBroken,
      is_confirmed: confirm,
      copies_data: copyData,
      status: "building" as const,
    };
    return transaction.insertInto("deploys").values(values).returningAll().executeTakeFirstOrThrow();
  }

  async find(id: string): Promise<DeployRow | undefined> {
    return /^[0-9a-f]+$/.test(id) ? this.#select().where("id", "=", id).executeTakeFirst() : undefined;
  }

  /** Newest first. */
  ofProject(projectId: string): Promise<DeployRow[]> {
    return this.#select()
      .where("project_id", "=", projectId)
      .orderBy("position", "desc")
      .limit(MAX_LISTED)
      .execute();
  }

  /** Oldest first. */
  building(): Promise<DeployRow[]> {
    return this.#select().where("status", "=", "building").orderBy("position").execute();
  }

  live(projectId: string, target: Deploy["target"]): Promise<DeployRow | undefined> {
    return this.#promoted(projectId, target).limit(1).executeTakeFirst();
  }

  /** Those that have been live, the latest first. */
  promoted(projectId: string, target?: Deploy["target"]): Promise<DeployRow[]> {
    return this.#promoted(projectId, target).limit(EARLIER_KEPT).execute();
  }

  /** A tab that is still open asks for the chunks of the version that it loaded. Their names are their own for good. */
  async withEarlierAssets({ project_id, target }: DeployRow, manifest: SiteManifest): Promise<SiteManifest> {
    const earlier = (await this.promoted(project_id, target)).flatMap((row) =>
      Object.entries((row.manifest as SiteManifest | null)?.files ?? {}),
    );
    return {
      ...manifest,
      files: { ...Object.fromEntries(earlier.filter(([, { immutable }]) => immutable)), ...manifest.files },
    };
  }

  async targetsOf(projectId: string): Promise<Deploy["target"][]> {
    const query = this.#database
      .selectFrom("deploys")
      .select("target")
      .distinct()
      .where("project_id", "=", projectId);
    return (await query.where("connection", "is not", null).execute()).map(({ target }) => target);
  }

  /** Those that are being put live, or were when a process died. */
  marked(projectId?: string): Promise<DeployRow[]> {
    const query = this.#select().where("switch", "is not", null);
    return (projectId ? query.where("project_id", "=", projectId) : query).execute();
  }

  mark(id: string, mark: object | null): Promise<void> {
    return this.note(id, { switch: mark && JSON.stringify(mark) });
  }

  async note(id: string, values: Updateable<Tables["deploys"]>): Promise<void> {
    await this.#database.updateTable("deploys").set(values).where("id", "=", id).execute();
  }

  /** One that has ended stays as it is. */
  async update(id: string, values: Updateable<Tables["deploys"]>): Promise<void> {
    await this.#database
      .updateTable("deploys")
      .set(values)
      .where("id", "=", id)
      .where("status", "=", "building")
      .execute();
  }

  /** The deploy that was promoted last is the live one, so one row changes and no moment has none. */
  async promote(id: string, transaction: Database): Promise<void> {
    const promotion = sql<number>`nextval('deploy_promotions')`;
    await transaction
      .updateTable("deploys")
      .set({ status: "succeeded", promotion, held: null, switch: null })
      .where("id", "=", id)
      .execute();
  }

  #promoted(projectId: string, target?: Deploy["target"]) {
    const query = this.#select().where("project_id", "=", projectId).where("promotion", "is not", null);
    return (target ? query.where("target", "=", target) : query).orderBy("promotion", "desc");
  }

  #select() {
    return this.#database.selectFrom("deploys").selectAll();
  }
}
