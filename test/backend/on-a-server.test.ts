// One contract for both kinds of database: the files that test REST, Auth, Storage and Realtime on PGlite run again here.
import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { afterAll, describe } from "vitest";
import { MIGRATIONS, sqlFilesIn } from "../../src/backend/migration-files.ts";
import { serverEngine } from "../../src/backend/postgres/server-engine.ts";
import { scratchBackend } from "../../src/backend/scratch/scratch-backend.ts";
import { build, runFiles } from "../../src/backend/sql/apply.ts";
import { ask } from "../../src/backend/sql/database.ts";
import { packagePath } from "../../src/platform/package-info.ts";
import { scratchDir, sharedCacheDir } from "../support/folders.ts";
import { contract, KEYS } from "../support/scratch.ts";
import { scratchParts } from "../support/scratch-parts.ts";
import { queryAt, startPostgres } from "../support/shared-servers.ts";

const UNDO = readFileSync(packagePath("src/backend/scratch/undo-rows.sql"), "utf8");

const postgres = await startPostgres();
const { copies, functions, valuesOf } = scratchParts(scratchDir(), sharedCacheDir);
const engine = await serverEngine({ url: postgres.urlOf("postgres"), serviceKey: "key", tag: "", copies });
afterAll(async () => {
  await engine.close();
  await postgres.stop();
  await rm(postgres.dir, { recursive: true, maxRetries: 5 });
});

contract.backend = async (tree) => {
  const id = crypto.randomUUID();
  await engine.create(id);
  const database = engine.open(id);
  await build(database, sqlFilesIn(tree, MIGRATIONS));
  await runFiles(database, [{ name: "seed", sql: tree.text("supabase/seed.sql") ?? "" }], "new");
  const [{ name }] = await ask(database, "select current_database() as name");
  // That setting is newer than Debian's Postgres.
  await queryAt(postgres.urlOf(name), UNDO.replace("set event_triggers = off;", ""));
  const reset = () => queryAt(postgres.urlOf(name), "select stagewright_undo.restore()");
  const values = await valuesOf();
  return scratchBackend({
    keys: KEYS,
    tree,
    values,
    functions,
    database,
    dir: scratchDir(),
    reset,
    release() {},
  });
};

for (const name of ["rest", "auth", "storage", "realtime"]) {
  describe(name, () => import(`./${name}.test.ts`));
}
