import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { screenshotKey } from "../../../src/runs/record/gate-pictures.ts";
import { removeOldEvents } from "../../../src/server/upkeep/old-events.ts";
import { openParts, startTestService } from "../../support/service.ts";

test("an old run loses its steps and keeps its outcome, and a newer one keeps everything", async () => {
  const service = await startTestService();
  const runs = [];
  for (const days of [91, 89]) {
    const agent = await service.scaffold();
    await agent.mustPass("auth_pattern");
    runs.push({ days, projectId: agent.run.projectId, id: (await service.api.cancel(agent.run.id)).id });
  }
  await service.close();

  const { store, policy, close } = await openParts(service.env);
  onTestFinished(close);
  for (const { id, projectId, days } of runs) {
    await store.blobs.put(screenshotKey({ id, projectId }, "one"), Buffer.from("picture"));
    await sql`update runs set created_at = now() - make_interval(days => ${days}) where id = ${id}`.execute(
      store.database,
    );
  }
  const collect = () => removeOldEvents(store, policy.storage.eventDays, new AbortController().signal);
  expect([await collect(), await collect()]).toEqual([2, 0]);
  const pictures = await Promise.all(runs.map((run) => store.blobs.get(screenshotKey(run, "one"))));
  expect(pictures.map(Boolean)).toEqual([false, true]);
  const typesOf = async ({ id }) => {
    const events = store.database.selectFrom("events").select("type").where("run_id", "=", id).orderBy("id");
    return (await events.execute()).map(({ type }) => type);
  };
  expect(await typesOf(runs[0])).toEqual(["status", "status", "status"]);
  expect(await typesOf(runs[1])).toEqual(["status", "status", "tool_call", "tool_result", "status"]);
});
