import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { JobQueue } from "../../../src/platform/store/job-queue.ts";
import { log } from "../../../src/projects/history.ts";
import { Tree } from "../../../src/projects/tree.ts";
import { commitOnHead } from "../../../src/projects/versions.ts";
import { EventLog } from "../../../src/runs/record/event-log.ts";
import { LeaseLost } from "../../../src/runs/record/lease.ts";
import { RunRecords } from "../../../src/runs/record/records.ts";
import { newInstallation, openParts } from "../../support/service.ts";

const treeOf = (text) => new Tree([["a.txt", Buffer.from(text)]]);
const spec = { agent: "builtin", prompt: "NUL \0 and half a pair \ud83d", limits: { seconds: 1 } };

describe.each(["embedded", "shared"])("the %s store", (setUp) => {
  // Two nodes where there can be two.
  let here: object;
  let there: object;
  beforeAll(async () => {
    const installation = await newInstallation(setUp);
    const open = () => openParts(installation);
    [here, there] = setUp === "shared" ? await Promise.all([open(), open()]) : Array(2).fill(await open());
  });
  afterAll(async () => {
    await here.close();
    await there.close();
  });

  async function newProject() {
    const mine = await here.projects.create("App", here.projects.template("vite-react"));
    return [mine, await there.projects.get(mine.id)];
  }

  test("nodes that start together agree on the service key", () => {
    expect(there.serviceKey).toBe(here.serviceKey);
    expect(here.serviceKey).toHaveLength(43);
  });

  test("blobs come back byte for byte, and go by folder and not by the start of a name", async () => {
    const bytes = Buffer.from([0, 255, 13, 10]);
    for (const key of ["x/a/1", "x/a/deep/é 2", "x/ab/3"]) {
      await here.store.blobs.put(key, bytes);
    }
    await here.store.blobs.put("x/empty", Buffer.alloc(0));
    const keys = async () =>
      (await Array.fromAsync(there.store.blobs.list("x"))).map(({ key }) => key).sort();
    expect(await there.store.blobs.get("x/a/deep/é 2")).toEqual(bytes);
    expect(await there.store.blobs.get("x/empty")).toHaveLength(0);
    expect(await there.store.blobs.get("x/none")).toBeUndefined();
    await there.store.blobs.removeAll("x/a");
    await there.store.blobs.remove("x/empty");
    await there.store.blobs.remove("x/none");
    expect(await keys()).toEqual(["x/ab/3"]);
  });

  test("a listing goes on past a page of 1,000", async () => {
    await pLimit(16).map(Array(1005).keys(), (number) =>
      here.store.blobs.put(`many/${number}`, Buffer.alloc(1)),
    );
    expect(await Array.fromAsync(there.store.blobs.list("many"))).toHaveLength(1005);
  });

  test("a lock lets one in at a time, and is freed by a failure", async () => {
    let inside = 0;
    const work = async () => {
      expect(++inside).toBe(1);
      await sleep(10);
      inside -= 1;
    };
    await expect(here.store.locks.take("key", () => Promise.reject(new Error("failed")))).rejects.toThrow(
      "failed",
    );
    await Promise.all([here, there, here, there, there].map(({ store }) => store.locks.take("key", work)));
    expect(
      await here.store.locks.take("one", () => there.store.locks.take("other", async () => "both")),
    ).toBe("both");
  });

  test("a notice reaches its listeners, and no others", async () => {
    const heard = [];
    const stops = ["a", "b", "c"].map((topic) => there.store.notices.on(topic, () => heard.push(topic)));
    here.store.notices.send("a");
    here.store.notices.send("b");
    await vi.waitFor(() => expect(heard.sort()).toEqual(["a", "b"]), { timeout: 30_000 });
    for (const stop of stops) {
      stop();
    }
  });

  test("owners take turns in the queue, whichever node they add from, and a job is tried until it is done", async () => {
    const adder = new JobQueue(here.store, { name: "turns", concurrency: 0, report: console.error });
    const taker = new JobQueue(there.store, { name: "turns", concurrency: 1, report: console.error });
    await adder.open([]);
    await taker.open([]);
    for (const [index, id] of ["a1", "a2", "a3", "b1", "b2"].entries()) {
      await [adder, taker][index % 2].add(id[0], async () => ({ id }));
    }
    await expect(adder.add("a", () => Promise.reject(new Error("refused")))).rejects.toThrow("refused");
    await adder.add("c", async () => ({ id: "removed" }));
    await adder.remove("removed");
    const order = [];
    taker.work(async (id) => (order.push(id) === 5 ? "again" : "done"));
    await vi.waitFor(() => expect(order).toEqual(["a1", "b1", "a2", "b2", "a3", "a3"]), { timeout: 30_000 });
    await taker.stop();
  });

  test("of two commits on one parent exactly one lands", async () => {
    const both = await newProject();
    const parent = await both[0].repository.commit({ parent: null, tree: treeOf("first"), message: "First" });
    const commits = await Promise.all(
      both.map(({ repository }, index) =>
        repository.commit({ parent, tree: treeOf(`${index}`), message: "Next" }),
      ),
    );
    expect(commits.filter(Boolean)).toEqual([await both[1].repository.head()]);
  });

  test("commits from both sides all land, across repacking, and git finds nothing wrong", async () => {
    const both = await newProject();
    await Promise.all(
      both.map(async (project, side) => {
        for (let count = 0; count < 16; count += 1) {
          await commitOnHead(project, "Add", (head) => head.with({ [`${side}-${count}`]: "text" }));
        }
      }),
    );
    const { repository } = both[0];
    if (setUp === "shared") {
      rmSync(repository.dir, { recursive: true });
      expect((await Array.fromAsync(here.store.blobs.list(`projects/${both[0].id}`))).length).toBeLessThan(
        32,
      );
    }
    expect(await log(repository, await repository.head(), 100)).toHaveLength(32);
    await repository.git(["fsck", "--strict"]);
  });

  test("only a run's latest claim may write, and a repeated write adds one event", async () => {
    const [project] = await newProject();
    const { id } = await RunRecords.insert(here.store.database, {
      id: randomUUID(),
      projectId: project.id,
      spec,
    });
    const [events, records] = [new EventLog(here.store), new RunRecords(there.store.database)];
    const event = (number, text) => ({ event: { id: number, body: { type: "text", text } } });
    const first = await records.claim(id, randomUUID());
    await events.append(first, event(1, spec.prompt));
    await events.append(first, event(1, spec.prompt));
    const second = await records.claim(id, randomUUID());
    const end = { state: { status: "failed", progress: first.progress } };
    await expect(events.append(first, event(2, "late"))).rejects.toThrow(LeaseLost);
    await expect(events.append(first, end)).rejects.toThrow(LeaseLost);
    await events.append(second, end);

    expect(await Array.fromAsync(events.follow(id, 0, new AbortController().signal))).toMatchObject([
      { text: spec.prompt },
    ]);
    expect((await records.get(id)).spec).toEqual({
      ...spec,
      model: null,
      reviewMigrations: false,
      author: null,
      memberId: null,
    });
    expect(await records.claim(id, randomUUID())).toBeUndefined();
  });
});
