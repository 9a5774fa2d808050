import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import type { CommitVerification } from "../../api/projects.ts";
import type { Database } from "../../platform/store/database.ts";
import type { GateReport } from "../report.ts";
import type { AppMap } from "./app-map.ts";

/** What the gates said of each commit that they checked, and the map of each project's latest. */
export class CommitChecks {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async keep(
    projectId: string,
    commit: string,
    { verified, gaps, coverage, map }: GateReport,
  ): Promise<void> {
    const verification = JSON.stringify({
      verified,
      gaps,
      coverage: coverage ?? null,
    } satisfies CommitVerification);
    await this.#database
      .insertInto("commit_checks")
      .values({ project_id: projectId, commit, verification })
      .onConflict((conflict) => conflict.columns(["project_id", "commit"]).doUpdateSet({ verification }))
      .execute();
    await (map && this.keepMap(projectId, commit, map));
  }

  async keepMap(projectId: string, commit: string, kept: AppMap): Promise<void> {
    const map = await promisify(gzip)(JSON.stringify(kept));
    await this.#database
      .insertInto("app_maps")
      .values({ project_id: projectId, commit, map })
      .onConflict((conflict) => conflict.column("project_id").doUpdateSet({ commit, map }))
      .execute();
  }

  async mapOf(projectId: string): Promise<AppMap | undefined> {
    const row = await this.#database
      .selectFrom("app_maps")
      .select("map")
      .where("project_id", "=", projectId)
      .executeTakeFirst();
    return row && JSON.parse((await promisify(gunzip)(row.map)).toString());
  }

  async verificationsOf(projectId: string, commits: string[]): Promise<Map<string, CommitVerification>> {
    const query = this.#database
      .selectFrom("commit_checks")
      .select(["commit", "verification"])
      .where("project_id", "=", projectId);
    const rows = commits.length > 0 ? await query.where("commit", "in", commits).execute() : [];
    return new Map(rows.map(({ commit, verification }) => [commit, verification as CommitVerification]));
  }
}
