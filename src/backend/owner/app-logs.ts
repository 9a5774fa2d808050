import { LRUCache } from "lru-cache";
import type { LogEntry } from "../../api/backend.ts";
import { type Database, violates } from "../../platform/store/database.ts";
import { labelOf, type Place } from "../environments/environments.ts";
import { keepNewest } from "./keep-newest.ts";

const KEPT = 1000;
const MAX_MESSAGE_LENGTH = 4000;
const WRITE_EVERY_MS = 1000;
/** For one environment in that time. A function that logs in a loop must not keep the store busy. */
const MAX_WAITING = { info: 50, warn: 75, error: 100 };

/** What apps' backends, functions and servers logged for real visitors. It may quote rows, so no agent reads it. */
export class AppLogs {
  readonly #database: Database;
  #waiting = new Map<string, { place: Place; entries: LogEntry[] }>();
  readonly #lastErrors = new LRUCache<string, string>({ max: 500, ttl: 2000 });
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();

  constructor(database: Database) {
    this.#database = database;
  }

  add(place: Place, { source, level, message }: Omit<LogEntry, "at">): void {
    if (level === "error") {
      this.#lastErrors.set(`${labelOf(place)} ${source}`, message.slice(0, MAX_MESSAGE_LENGTH));
    }
    const entries = this.#waiting.get(labelOf(place))?.entries ?? [];
    if (entries.length < MAX_WAITING[level]) {
      entries.push({
        at: new Date().toISOString(),
        source,
        level,
        message: message.slice(0, MAX_MESSAGE_LENGTH),
      });
    }
    this.#waiting.set(labelOf(place), { place, entries });
    this.#timer ??= setTimeout(() => this.flush(), WRITE_EVERY_MS).unref();
  }

  /** What a source logged as an error on this node a moment ago. */
  lastError(place: Place, source: string): string | undefined {
    return this.#lastErrors.get(`${labelOf(place)} ${source}`);
  }

  /** Newest first. */
  async of({ projectId, kind }: Place): Promise<LogEntry[]> {
    await this.flush();
    const query = this.#database.selectFrom("app_logs").select("entry").where("project_id", "=", projectId);
    return (await query.where("environment", "=", kind).orderBy("position", "desc").execute()).map(
      ({ entry }) => entry as LogEntry,
    );
  }

  flush(): Promise<void> {
    const waiting = this.#waiting;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#waiting = new Map();
    for (const { place, entries } of waiting.values()) {
      this.#writing = this.#writing
        .then(() => this.#write(place, entries))
        .catch((error) => (violates(error, "app_logs_project_id_fkey") ? undefined : console.error(error)));
    }
    return this.#writing;
  }

  async #write(place: Place, entries: LogEntry[]): Promise<void> {
    const rows = entries.map((entry) => ({
      project_id: place.projectId,
      environment: place.kind,
      entry: JSON.stringify(entry),
    }));
    await this.#database.insertInto("app_logs").values(rows).execute();
    await keepNewest(this.#database, "app_logs", place, KEPT);
  }
}
