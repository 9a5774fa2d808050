import { randomBytes } from "node:crypto";
import { type Selectable, sql, type Updateable } from "kysely";
import type { Deploy } from "../api/deploys.ts";
import type { Database } from "../platform/store/database.ts";
import type { Tables } from "../platform/store/tables.ts";

const MAX_LISTED = 200;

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
    { target, holdIfBroken }: { target: Deploy["target"]; holdIfBroken: boolean },
  ): Promise<DeployRow> {
    const values = {
      id: randomBytes(6).toString("hex"),
      project_id: projectId,
      commit,
      target,
      holds_if_broken: holdIfBroken,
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
    const promoted = this.#select()
      .where("project_id", "=", projectId)
      .where("target", "=", target)
      .where("promotion", "is not", null);
    return promoted.orderBy("promotion", "desc").limit(1).executeTakeFirst();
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
  async promote(id: string): Promise<void> {
    const promotion = sql<number>`nextval('deploy_promotions')`;
    await this.#database
      .updateTable("deploys")
      .set({ status: "succeeded", promotion })
      .where("id", "=", id)
      .execute();
  }

  #select() {
    return this.#database.selectFrom("deploys").selectAll();
  }
}
