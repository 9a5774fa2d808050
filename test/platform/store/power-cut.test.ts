import fs from "node:fs";
import { join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openEmbeddedPostgres } from "../../../src/platform/store/embedded-postgres.ts";
import { runPostgres } from "../../../src/platform/store/running-postgres.ts";
import { scratchDir } from "../../support/folders.ts";
import { newInstallation } from "../../support/service.ts";

const newCluster = async () => join((await newInstallation("embedded")).STAGEWRIGHT_DATA_DIR, "postgres");

function copyOf(dir) {
  const copy = join(scratchDir(), "postgres");
  fs.cpSync(dir, copy, { recursive: true });
  return copy;
}

/** A second folder that gets a file's bytes only when they are synced, as a disk does. */
function diskUnder(dir) {
  const disk = copyOf(dir);
  const files = new Map();
  const { openSync } = fs;
  const spies = [
    vi.spyOn(fs, "openSync").mockImplementation((path, ...rest) => {
      const descriptor = openSync(path, ...rest);
      files.set(descriptor, String(path));
      return descriptor;
    }),
    vi.spyOn(fs, "fsyncSync").mockImplementation((descriptor) => {
      const file = files.get(descriptor);
      if (fs.statSync(file).isFile()) {
        fs.copyFileSync(file, join(disk, relative(dir, file)));
      }
    }),
  ];
  onTestFinished(() => spies.map((spy) => spy.mockRestore()));
  return disk;
}

async function rowsIn(dir) {
  const postgres = await openEmbeddedPostgres(dir);
  const { rows } = await postgres.query("select count(*)::integer as count from notes");
  await postgres.close();
  return rows[0].count;
}

test("after a power cut the store opens, with all but its last second", async () => {
  const dir = await newCluster();
  const disk = diskUnder(dir);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const postgres = await runPostgres(dir);
  await postgres.exec("create table notes as select generate_series(1, 1000) as id");
  await postgres.exec("checkpoint");
  await postgres.exec("insert into notes values (0)");
  const atOnce = copyOf(disk);
  vi.advanceTimersByTime(1000);
  const aSecondLater = copyOf(disk);
  await postgres.close();

  expect(await rowsIn(atOnce)).toBe(1000);
  expect(await rowsIn(aSecondLater)).toBe(1001);
});

test("the event loop goes on while the store works", async () => {
  const postgres = await openEmbeddedPostgres(await newCluster());
  onTestFinished(() => postgres.close());
  const order = [];
  const vacuuming = postgres.exec("vacuum (analyze)").then(() => order.push("vacuum"));
  await new Promise(setImmediate);
  order.push("event loop");
  await vacuuming;
  expect(order).toEqual(["event loop", "vacuum"]);
});
