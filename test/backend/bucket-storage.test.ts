import { randomBytes, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bucketStorage } from "../../src/backend/embedded/bucket-storage.ts";
import { scratchDir } from "../support/folders.ts";
import { newInstallation, openParts } from "../support/service.ts";

async function twoNodes() {
  const { store, projects, close } = await openParts(await newInstallation("shared"));
  onTestFinished(close);
  const { id } = await projects.create("App", projects.template("vite-react"));
  const nodes = [randomUUID(), randomUUID()].map((nodeId) => {
    const [storage, dir] = [bucketStorage(store, nodeId), scratchDir()];
    const replica = storage.replica(id, dir);
    const log = join(dir, "postgres/pg_wal/log");
    function write(text) {
      mkdirSync(join(dir, "postgres/pg_wal"), { recursive: true });
      writeFileSync(log, text);
      return replica.save();
    }
    return {
      nodeId,
      dir,
      replica,
      write,
      homeOf: (gone) => storage.homeOf(id, gone),
      read: () => readFileSync(log, "utf8"),
    };
  });
  return { nodes, countBlobs: async () => (await Array.fromAsync(store.blobs.list("projects"))).length };
}

test("a node that lost a database can't save to it, even after getting it back with a stale copy", async () => {
  const [first, second] = (await twoNodes()).nodes;
  expect([await first.homeOf(), await second.homeOf()]).toEqual([first.nodeId, first.nodeId]);
  await first.write("one");
  expect(await second.homeOf(first.nodeId)).toBe(second.nodeId);
  await expect(first.write("late")).rejects.toMatchObject({ code: "backend_moved" });

  await second.replica.fetch();
  expect(second.read()).toBe("one");
  await second.write("two");
  await first.homeOf(second.nodeId);
  expect(await first.replica.isCurrent()).toBe(false);
  await expect(first.write("stale")).rejects.toMatchObject({ code: "backend_moved" });
  await first.replica.fetch();
  expect(first.read()).toBe("two");
});

test("a long series of changes starts over from a whole copy, and its old parts go", async () => {
  const {
    nodes: [writer, reader],
    countBlobs,
  } = await twoNodes();
  await writer.homeOf();
  const table = randomBytes(200_000);
  writeFileSync(join(writer.dir, "table"), table);
  for (let count = 0; count < 205; count += 1) {
    await writer.write(`change ${count}`);
  }
  expect(await countBlobs()).toBe(4);
  await reader.replica.fetch();
  expect(reader.read()).toBe("change 204");
  expect(readFileSync(join(reader.dir, "table")).equals(table)).toBe(true);
});
