import { LRUCache } from "lru-cache";
import { hasCode } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import { beginSql, COMMIT } from "../api/session.ts";
import { type Backend, MAX_OWNER_ROWS, queryFailed, type Reader } from "../backend.ts";
import type { Checks } from "../checks.ts";
import { asHistory } from "../migration-files.ts";
import { compareEmbedded } from "../schema/compare.ts";
import { HISTORY_FAILED, type PreviewSchema } from "../schema/preview-schema.ts";
import { type AppDatabase, LONG_STATEMENT_MS, queryOn, SqlError } from "../sql/database.ts";
import type { Copy, Engine } from "../sql/engine.ts";
import type { Result } from "../sql/result-reader.ts";
import { rowsOf } from "../sql/results.ts";
import { pagesOf } from "../sql/tables.ts";
import type { AppDatabases, WithDatabase } from "./app-databases.ts";
import type { Environment, Environments } from "./environments.ts";

/** Reading all of a smaller database takes less time than copying it. */
const LARGE_BYTES = 4 * 2 ** 20;
const COPY_KEPT_MS = 15_000;
const OWNER_MS = 60_000;

type Parts = {
  environments: Environments;
  databases: AppDatabases;
  schema: PreviewSchema;
  checks: Checks;
  engine: Engine;
};

const forOwner = (error: unknown) => Promise.reject(error instanceof SqlError ? queryFailed(error) : error);

function runAsOwner(database: AppDatabase, script: string): Promise<Result[]> {
  const options = { timeoutMs: OWNER_MS, maxRows: MAX_OWNER_ROWS + 1 };
  return database
    .use("owner", (connection) => connection.exec(`${beginSql("owner")}; ${script}\n; ${COMMIT}`, options))
    .catch(forOwner);
}

function answerIn(results: Result[], options?: { asText?: boolean }): Awaited<ReturnType<Reader["query"]>> {
  const last = results.at(-3);
  return { rows: rowsOf(last, options), affected: last?.command === "SELECT" ? 0 : last?.count };
}

async function* rowsIn(
  database: AppDatabase,
  columns: string[],
  from: string,
): AsyncGenerator<(string | null)[][]> {
  const { readable, writable } = new TransformStream<string, string>();
  const writer = writable.getWriter();
  const reading = database
    .use("owner", async (connection) => {
      const query = queryOn(connection, { timeoutMs: LONG_STATEMENT_MS });
      await query("begin read only");
      for await (const json of pagesOf(query, columns, from)) {
        await writer.write(json);
      }
    })
    .catch(forOwner)
    .then(() => writer.close())
    .catch((error) => writer.abort(error));
  try {
    for await (const json of readable) {
      yield JSON.parse(json);
    }
  } finally {
    await reading;
  }
}

/** Environments' embedded databases, as their owner reaches them. */
export class EmbeddedBackends {
  readonly #parts: Parts;
  /** A search asks several things, and is typed letter by letter. */
  readonly #recentCopies = new LRUCache<string, Promise<Copy>>({
    max: 2,
    ttl: COPY_KEPT_MS,
    ttlAutopurge: true,
    dispose: (copying) =>
      void copying.then((copy) => copy.stop().finally(() => copy.remove())).catch(() => {}),
  });

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  of(project: Project, environment: Environment): Backend {
    const { databases, checks, engine } = this.#parts;
    const ready = () => this.ready(project, environment);
    return {
      mode: "embedded",
      query: async (script, options) => {
        const current = await ready();
        const { data } = databases.served(current).api;
        const results = await runAsOwner(data.database, script);
        if (results.slice(2, -2).some(({ command }) => command !== "SELECT")) {
          this.#recentCopies.delete(current.database);
        }
        await data.announce(results.at(-2));
        return answerIn(results, options);
      },
      aside: {
        query: async (script, options) =>
          answerIn(await runAsOwner(await this.#forSearch(await ready()), script), options),
        async *pages(columns, from) {
          const current = await ready();
          // However small, since the reading goes at the pace of whoever downloads it.
          const copy = engine.hasManyConnections ? undefined : await databases.copyOf(current);
          try {
            yield* rowsIn(copy?.database ?? databases.open(current), columns, from);
          } finally {
            await copy?.remove();
          }
        },
      },
      compare: async (files) =>
        environment.kind === "preview" && !environment.database && !environment.origin
          ? { history: asHistory(files), waiting: [], changed: [], ahead: [] }
          : compareEmbedded(databases.open(await ready()), files, checks.of(project.accountId)),
      scratchHistory: async (files) => asHistory(files),
    };
  }

  /** The owner also reaches a preview that can't follow head, to mend its rows. */
  ready(project: Project, { kind }: Environment): Promise<WithDatabase> {
    const { schema, environments } = this.#parts;
    return schema
      .ready(project, kind)
      .catch((error) =>
        hasCode(error, HISTORY_FAILED)
          ? (environments.of(project.id, kind) as Promise<WithDatabase>)
          : Promise.reject(error),
      );
  }

  async #forSearch(environment: WithDatabase): Promise<AppDatabase> {
    const { databases, engine } = this.#parts;
    const known = this.#recentCopies.get(environment.database);
    if (
      !known &&
      (engine.hasManyConnections ||
        (await databases.served(environment).guard.measure()).use.rowBytes < LARGE_BYTES)
    ) {
      return databases.open(environment);
    }
    const copying = known ?? databases.copyOf(environment);
    if (!known) {
      this.#recentCopies.set(environment.database, copying);
      copying.catch(() => this.#recentCopies.delete(environment.database));
    }
    return (await copying).database;
  }
}
