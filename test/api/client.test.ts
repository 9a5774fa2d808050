// @tags quick
import { expect, test } from "vitest";
import { StagewrightClient } from "../../src/api/client.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { startTestService } from "../support/service.ts";

const status = (eventId, state) => ({ type: "status", eventId, status: state });

/** A service whose event stream gives each batch in turn, and closes after it. */
async function clientOf(batches, runStatus) {
  const url = await serveOnLoopback((request) => {
    if (!request.url.endsWith("/events")) {
      return Response.json({ status: runStatus });
    }
    return new Response(
      (batches.shift() ?? []).map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""),
    );
  });
  return new StagewrightClient({ url });
}

test("a quiet stream that a proxy closes is opened again while the run lasts", async () => {
  const events = [status(1, "waiting"), status(2, "succeeded")];
  const client = await clientOf([[events[0]], [], [events[1]]], "waiting");
  expect(await Array.fromAsync(client.events("run"))).toEqual(events);
});

test("the last events are not lost when the run ends just after a quiet stream closed", async () => {
  const client = await clientOf([[], [status(1, "succeeded")]], "succeeded");
  expect(await Array.fromAsync(client.events("run"))).toEqual([status(1, "succeeded")]);
});

test("following an ended run from its last event gives nothing", async () => {
  const client = await clientOf([], "succeeded");
  expect(await Array.fromAsync(client.events("run", { after: 2 }))).toEqual([]);
});

test("a file's path can't lead the request to another project", async () => {
  const service = await startTestService();
  const [mine, other] = [await service.project(), await service.project()];
  const path = `../../${other.id}/files/src/a.txt`;
  await expect(service.api.saveFile(mine.id, path, "a")).rejects.toThrow('has ".." in it');
  expect((await service.api.project(other.id)).head).toBe(other.head);

  await service.api.saveFile(mine.id, "src/a b..c.txt", "a");
  expect(await service.text(mine.id, "src/a b..c.txt")).toBe("a");
});
