import { afterAll, expect, test } from "vitest";
import { JobOverran } from "../../src/platform/processes/job-process.ts";
import { ProcessPool } from "../../src/platform/processes/pool.ts";

const pool = new ProcessPool({
  entry: new URL("../support/fake-jobs.ts", import.meta.url),
  label: "fake",
  idleMs: 60_000,
});
afterAll(() => pool.close());

test.runIf(process.platform === "linux")(
  "a job that gets no processor outlasts its deadline, up to the backstop",
  async () => {
    await pool.run("pid", undefined, { deadlineMs: 60_000 });
    expect(await pool.run("wait", 1200, { deadlineMs: 300, wallMs: 60_000 })).toBe("waited");
    await expect(pool.run("wait", 60_000, { deadlineMs: 60_000, wallMs: 300 })).rejects.toThrow(JobOverran);
  },
);

test("a job that spins is stopped, and the next gets a new process", async () => {
  const before = await pool.run("pid", undefined, { deadlineMs: 60_000 });
  await expect(pool.run("spin", undefined, { deadlineMs: 300, wallMs: 600_000 })).rejects.toThrow(
    "stopped after 0.3 s",
  );
  expect(await pool.run("pid", undefined, { deadlineMs: 60_000 })).not.toBe(before);
});
