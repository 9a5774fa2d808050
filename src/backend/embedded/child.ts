// The process of one embedded database. Its argument is the only folder that it may write.

import { join } from "node:path";
import { PGlite, protocol } from "@electric-sql/pglite";
import { serveJobs } from "../../platform/processes/jobs.ts";
import { refuseAfterPanic } from "../../platform/store/after-panic.ts";
import { readSql } from "../../rls/shadow/bootstrap.ts";
import { loadExtensions } from "../../rls/shadow/extensions.ts";
import type { Login, SqlFailure } from "../sql/database.ts";
import { ResultReader } from "../sql/result-reader.ts";
import { DROP_TEMPLATES, IS_BEHIND, SETUP, UPGRADE, WATCH_PUBLISHED } from "../sql/setup.ts";
import { DURABLE_SETTINGS, DurableFolder } from "./durable-folder.ts";
import type { Answer, Jobs } from "./messages.ts";

const MAX_RESIDENT_BYTES = 1536 * 2 ** 20;
const ROLES: Record<Login, string> = { visitor: "authenticator", owner: "postgres", admin: "supabase_admin" };
const SETTINGS = [
  "shared_buffers=8MB",
  "min_wal_size=32MB",
  "max_wal_size=128MB",
  "timezone=UTC",
  "max_stack_depth=200kB",
  'search_path="$user",public,extensions',
  "client_min_messages=error",
  "log_min_messages=panic",
];

const dir = join(process.argv[2] ?? "", "postgres");
const startParams = (settings: string[]) => [
  ...PGlite.defaultStartParams,
  ...settings.flatMap((setting) => ["-c", setting]),
];
let postgres: PGlite;
let isInTransaction = false;

function exec(script: string, maxRows?: number): Answer {
  const reader = new ResultReader(maxRows);
  let failure: SqlFailure | undefined;
  new protocol.Parser().parse(postgres.execProtocolRawSync(protocol.serialize.query(script)), (message) => {
    switch (message.name) {
      case "rowDescription":
        return reader.handleRowDescription(message as never);
      case "dataRow":
        return reader.handleDataRow(message as never);
      case "commandComplete":
        return reader.handleCommandComplete(message as never);
      case "readyForQuery":
        isInTransaction = (message as unknown as { status: string }).status !== "I";
        return;
      case "error": {
        const { code, message: text, detail, hint } = message as unknown as SqlFailure;
        failure = { code, message: text, detail, hint };
      }
    }
  });
  return { results: reader.results, failure };
}

function mustExec(script: string): Answer {
  const answer = exec(script);
  if (answer.failure) {
    throw new Error(answer.failure.message);
  }
  return answer;
}

const jobs: Jobs = {
  async create() {
    postgres = await PGlite.create(dir, {
      extensions: await loadExtensions(),
      startParams: startParams(["shared_buffers=8MB"]),
    });
    for (const script of [...DROP_TEMPLATES, readSql("demote-postgres"), SETUP, UPGRADE]) {
      mustExec(script);
    }
    await postgres.close();
  },
  async open({ isDurable }) {
    postgres = await PGlite.create({
      ...(isDurable ? { fs: new DurableFolder(dir) } : { dataDir: dir }),
      extensions: await loadExtensions(),
      username: ROLES.admin,
      startParams: startParams([...SETTINGS, ...(isDurable ? DURABLE_SETTINGS : [])]),
    });
    // The next request starts a new process, which recovers from the log.
    refuseAfterPanic(postgres, () => process.exit(1));
    if (mustExec(IS_BEHIND).results[0]?.count) {
      mustExec(`${UPGRADE}; ${WATCH_PUBLISHED}`);
    }
  },
  async exec({ script, login, maxRows }) {
    // There is one connection. This makes it as good as a new one, so that no caller inherits another's state.
    if (login) {
      mustExec(`${isInTransaction ? "rollback;" : ""} set session authorization ${ROLES[login]};
        reset all; close all; discard temp; discard sequences`);
    }
    return exec(script, maxRows);
  },
  close: () => postgres.close(),
};

globalThis.fetch = () => Promise.reject(new Error("The embedded database makes no outbound requests."));
serveJobs(jobs, { maxResidentBytes: MAX_RESIDENT_BYTES });
