import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readdirSync } from "node:fs";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { ShadowProcess } from "../../src/rls/process/shadow-process.ts";
import { scratchDir, sharedCacheDir } from "../support/folders.ts";
import { ownedTable } from "./cases.ts";

afterEach(() => vi.restoreAllMocks());

describe("the pool of shadows", () => {
  it("stops an idle shadow, and starts another for the next check", async () => {
    const stop = vi.spyOn(ShadowProcess.prototype, "stop");
    const gate = new SqlGate({ cacheDir: sharedCacheDir, idleMs: 50 });
    onTestFinished(() => gate.close());
    await gate.warm();
    expect(stop).not.toHaveBeenCalled();
    await vi.waitFor(() => expect(stop).toHaveResolvedTimes(1), { timeout: 10_000 });
    expect((await gate.check({ sql: ownedTable("notes") })).verdict).toBe("accept");
  });

  it("prepares its cached image once, and keeps no shadow for that", async () => {
    const [started, stop] = ["started", "stop"].map((name) => vi.spyOn(ShadowProcess.prototype, name));
    const cacheDir = scratchDir();
    const gate = new SqlGate({ cacheDir });
    onTestFinished(() => gate.close());
    await gate.prepare();
    await gate.prepare();
    expect(readdirSync(cacheDir)).toEqual([expect.stringMatching(/^shadow-/)]);
    expect(started).toHaveBeenCalledOnce();
    expect(stop).toHaveResolved();
  });

  it("gives a check the shadow that is warming up, and starts no second one", async () => {
    const started = vi.spyOn(ShadowProcess.prototype, "started");
    const gate = new SqlGate({ cacheDir: sharedCacheDir, concurrency: 2 });
    onTestFinished(() => gate.close());
    const [, , { verdict }] = await Promise.all([
      gate.warm(),
      gate.warm(),
      gate.check({ sql: ownedTable("notes") }),
    ]);
    expect([verdict, new Set(started.mock.contexts).size]).toEqual(["accept", 1]);
  });

  it("gives the job of a stalled shadow to a new one", async () => {
    const children = [];
    const note = ({ process: child }) => children.push(child);
    subscribe("child_process", note);
    const gate = new SqlGate({ cacheDir: sharedCacheDir, timeoutMs: 4000 });
    onTestFinished(() => gate.close());
    await gate.warm();
    children[0].kill("SIGSTOP");

    expect((await gate.check({ sql: ownedTable("notes") })).verdict).toBe("accept");
    unsubscribe("child_process", note);
    expect(children).toHaveLength(2);
  });

  it("refuses a check when 64 are waiting, and still answers those", async () => {
    const gate = new SqlGate({ cacheDir: sharedCacheDir });
    onTestFinished(() => gate.close());
    const admitted = Array.from({ length: 65 }, () => gate.check({ sql: "not sql" }));
    await expect(gate.check({ sql: "" })).rejects.toMatchObject({ code: "busy" });
    const verdicts = (await Promise.all(admitted)).map(({ verdict }) => verdict);
    expect(verdicts).toEqual(Array(65).fill("reject"));
    expect((await gate.check({ sql: "" })).verdict).toBe("accept");
  });
});
