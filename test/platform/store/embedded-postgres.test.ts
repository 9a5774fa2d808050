import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { smallDisk } from "../../server/faults/small-disk.ts";
import { repoRoot } from "../../support/folders.ts";
import { newInstallation } from "../../support/service.ts";

const SCRIPT = `
import { execSync } from "node:child_process";
const [source, dir] = process.argv.slice(1);
const postgres = await (await import(source)).openEmbeddedPostgres(dir + "/postgres");
const outcome = (sql) => postgres.query(sql).then(({ rows }) => rows, ({ code }) => code);
await postgres.exec("create table counter as select 1 as n");
execSync("cat /dev/zero > filler || true", { cwd: dir, stdio: "ignore" });
const whileFull = [await outcome("checkpoint"), await outcome("update counter set n = 2"), await outcome("table counter")];
execSync("rm filler", { cwd: dir });
console.log(JSON.stringify({ whileFull, after: await outcome("table counter") }));
await postgres.close();
process.exit(0);`;

test("a Postgres that panics on a full disk says so, claims no write, and is back once there is room", async () => {
  const disk = await smallDisk();
  disk.copyIn((await newInstallation("embedded")).STAGEWRIGHT_DATA_DIR);
  const [program, ...flags] = [...disk.enter, process.execPath, "--input-type=module", "-e", SCRIPT];
  const output = execFileSync(
    program,
    [...flags, join(repoRoot, "src/platform/store/embedded-postgres.ts"), disk.dir],
    { stdio: "pipe" },
  );
  expect(JSON.parse(output.toString())).toEqual({
    whileFull: Array(3).fill("store_unavailable"),
    after: [{ n: 1 }],
  });
});
