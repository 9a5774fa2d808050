// @tags quick
import { once } from "node:events";
import { expect, test } from "vitest";
import { IdleWork } from "../../src/gates/map/idle-work.ts";

test("work in the background stops for a check, and starts over after it", async () => {
  const idle = new IdleWork(1);
  const events = [];
  idle.add(async (signal) => {
    events.push("started");
    await once(signal, "abort");
    events.push("stopped");
  });
  await expect.poll(() => events).toEqual(["started"]);
  await idle.givingWayTo(() => expect.poll(() => events).toEqual(["started", "stopped"]));
  await expect.poll(() => events).toEqual(["started", "stopped", "started"]);
  await idle.close();
  expect(events).toHaveLength(4);
});
