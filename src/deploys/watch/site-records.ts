import { hash } from "node:crypto";
import { sql } from "kysely";
import type { Trouble, Visits } from "../../api/site.ts";
import type { Database } from "../../platform/store/database.ts";
import { type Described, fixPrompt } from "./describe.ts";

const WRITE_EVERY_MS = 2000;
const TROUBLES_KEPT = 200;
const MAX_PEOPLE = 1000;
const DAYS_KEPT = 400;
const DAY_MS = 86_400_000;
/** For one site between two writes. */
const MAX_WAITING = { troubles: 20, visitors: 5000 };

type Waiting = {
  troubles: Map<string, { trouble: Described; count: number; people: Set<string> }>;
  views: Map<string, number>;
  visitors: Set<string>;
};

export const dayOf = (daysAgo = 0): string =>
  new Date(Date.now() - daysAgo * DAY_MS).toISOString().slice(0, 10);

/** What visitors of live sites met, and how many came. It is gathered in memory and written every few seconds. */
export class SiteRecords {
  readonly #database: Database;
  readonly #report: (what: string, error: unknown) => void;
  #waiting = new Map<string, Waiting>();
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();
  #tidiedOn = "";

  constructor(database: Database, report: (what: string, error: unknown) => void) {
    this.#database = database;
    this.#report = report;
  }

  /** Those with the same summary and place are one trouble. */
  addTrouble(projectId: string, trouble: Described, person?: string): void {
    const { troubles } = this.#waitingOf(projectId);
    const id = hash("sha256", JSON.stringify([trouble.summary, trouble.file, trouble.line])).slice(0, 12);
    const { count = 0, people = new Set<string>() } = troubles.get(id) ?? {};
    if (count > 0 || troubles.size < MAX_WAITING.troubles) {
      troubles.set(id, {
        trouble,
        count: count + 1,
        people: person && people.size < MAX_PEOPLE ? people.add(person) : people,
      });
    }
  }

  addView(projectId: string, page: string, person: string): void {
    const { views, visitors } = this.#waitingOf(projectId);
    views.set(page, (views.get(page) ?? 0) + 1);
    if (visitors.size < MAX_WAITING.visitors) {
      visitors.add(person);
    }
  }

  async troubles(projectId: string): Promise<Trouble[]> {
    await this.flush();
    const query = this.#database.selectFrom("site_troubles").selectAll().where("project_id", "=", projectId);
    return (await query.orderBy("last_at", "desc").execute()).map(
      ({ id, trouble, count, people, first_at, last_at }) => ({
        ...(trouble as Described),
        ...{ id, count: Number(count), people: people.length, prompt: fixPrompt(trouble as Described) },
        firstAt: first_at.toISOString(),
        lastAt: last_at.toISOString(),
      }),
    );
  }

  async dismiss(projectId: string, id: string): Promise<void> {
    await this.#database
      .deleteFrom("site_troubles")
      .where("project_id", "=", projectId)
      .where("id", "=", id)
      .execute();
  }

  /** The last `count` days by UTC, oldest first. */
  async visits(projectId: string, count: number): Promise<Visits> {
    await this.flush();
    const query = this.#database.selectFrom("site_visits").selectAll().where("project_id", "=", projectId);
    const rows = await query.where("day", ">", dayOf(count)).execute();
    const views = rows.filter(({ page }) => page);
    const sum = (some: typeof rows) => some.reduce((all, row) => all + Number(row.count), 0);
    return {
      days: Array.from({ length: count }, (_, index) => dayOf(count - 1 - index)).map((day) => ({
        day,
        views: sum(views.filter((row) => row.day === day)),
        visitors: sum(rows.filter((row) => row.day === day && !row.page)),
      })),
      pages: [...Map.groupBy(views, ({ page }) => page)]
        .map(([page, some]) => ({ page, views: sum(some) }))
        .sort((a, b) => b.views - a.views),
    };
  }

  flush(): Promise<void> {
    const all = this.#waiting;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#waiting = new Map();
    for (const [projectId, waiting] of all) {
      this.#writing = this.#writing
        .then(() => this.#write(projectId, waiting))
        .catch((error) =>
          error.code === "23503" ? undefined : this.#report("A site's visits were not stored", error),
        );
    }
    return this.#writing;
  }

  #waitingOf(projectId: string): Waiting {
    const waiting = this.#waiting.get(projectId) ?? {
      troubles: new Map(),
      views: new Map(),
      visitors: new Set(),
    };
    this.#waiting.set(projectId, waiting);
    this.#timer ??= setTimeout(() => this.flush(), WRITE_EVERY_MS).unref();
    return waiting;
  }

  async #write(project_id: string, { troubles, views, visitors }: Waiting): Promise<void> {
    const database = this.#database;
    const day = dayOf();
    for (const [id, { trouble, count, people }] of troubles) {
      await sql`insert into site_troubles as known (project_id, id, trouble, count, people)
        values (${project_id}, ${id}, ${JSON.stringify(trouble)}, ${count}, ${[...people]})
        on conflict (project_id, id) do update set trouble = excluded.trouble, count = known.count + excluded.count, last_at = now(),
          people = array(select distinct unnest(known.people || excluded.people) limit ${MAX_PEOPLE})`.execute(
        database,
      );
    }
    if (troubles.size > 0) {
      await sql`delete from site_troubles where project_id = ${project_id} and id in (select id from site_troubles
        where project_id = ${project_id} order by cardinality(people) > 1 desc, last_at desc offset ${TROUBLES_KEPT})`.execute(
        database,
      );
    }
    if (views.size > 0) {
      const firsts = await database
        .insertInto("site_visitors")
        .values([...visitors].map((person) => ({ project_id, day, person })))
        .onConflict((conflict) => conflict.doNothing())
        .returning("person")
        .execute();
      await database
        .insertInto("site_visits")
        .values([...views.set("", firsts.length)].map(([page, count]) => ({ project_id, day, page, count })))
        .onConflict((conflict) =>
          conflict
            .columns(["project_id", "day", "page"])
            .doUpdateSet({ count: sql`site_visits.count + excluded.count` }),
        )
        .execute();
    }
    if (this.#tidiedOn !== day) {
      this.#tidiedOn = day;
      await database.deleteFrom("site_visitors").where("day", "<", day).execute();
      await database.deleteFrom("site_visits").where("day", "<", dayOf(DAYS_KEPT)).execute();
    }
  }
}
