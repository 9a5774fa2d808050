import { expect, test } from "vitest";
import { StagewrightClient } from "../../src/api/client.ts";
import { serveOnLoopback } from "../support/loopback.ts";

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

test("a file's path can't lead the request to another route or project", async () => {
  const url = await serveOnLoopback((request) => new Response(new URL(request.url).pathname));
  const client = new StagewrightClient({ url });
  const routeFor = async (path) => Buffer.from(await client.file("mine", path)).toString();
  expect(await routeFor("src/a b..c.ts")).toBe("/v1/projects/mine/files/src/a%20b..c.ts");
  expect(await routeFor("../../other/files/a.ts")).toBe(
    "/v1/projects/mine/files/..%2F..%2Fother%2Ffiles%2Fa.ts",
  );
});
