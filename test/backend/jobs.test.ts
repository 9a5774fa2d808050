import { expect, test } from "vitest";
import { trap } from "../server/faults/scenario.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { smallApp } from "../support/mcp-agent.ts";
import { newInstallation, policyDir, spawnService, startTestService } from "../support/service.ts";

const TICKS = `create table ticks (id serial primary key, at timestamptz not null default clock_timestamp());
alter table ticks enable row level security;`;
const received = [];
const outside = await serveOnLoopback(async (request) => {
  received.push([new URL(request.url).search, await request.json()]);
  return new Response("Thanks");
});
const { host } = new URL(outside);
const env = {
  ...(await newInstallation("shared")),
  STAGEWRIGHT_POLICY_DIR: policyDir({ "web.json": { allowPrivate: [host] } }),
};
const one = await startTestService(env);
const agent = await one.scaffold();
const { projectId } = agent.run;
const schedule = (command) => `select cron.schedule('tick', '2 seconds', '${command}');`;

test("a job that fails keeps a run from committing", async () => {
  await agent.mustPass("db_migrate", {
    name: "ticks",
    sql: TICKS + schedule("insert into tocks default values"),
  });
  await agent.write(smallApp());
  expect((await agent.call("builder_done", { summary: "Tick" })).text).toContain(
    'The job tick fails: relation "tocks" does not exist',
  );
  await agent.mustPass("db_migrate", { name: "mend", sql: schedule("insert into ticks default values") });
  await agent.done();
});

test("a request goes out after the commit alone, and only to an allowed host", async () => {
  const backend = one.api.backend(projectId);
  const post = (word) => `select net.http_post('${outside}', '{"word": "${word}"}', '{"a": "b c"}')`;
  const answers = async () =>
    (await backend.query("select content, error_msg from net._http_response order by id")).rows;
  await backend.query(post("forbidden"));
  await expect.poll(answers).toMatchObject([{ error_msg: expect.stringContaining("not among the hosts") }]);
  await backend.outbound([host]);
  await expect(backend.query(`${post("undone")}; select 1 / 0`)).rejects.toThrow("division");
  await backend.query(post("sent"));
  await expect.poll(answers).toMatchObject([{}, { content: "Thanks" }]);
  expect(received).toEqual([["?a=b+c", { word: "sent" }]]);
});

test("live's job runs once for each time, across two nodes and a kill just after it ran", async () => {
  const ticks = async (kind) =>
    (
      await one.api
        .backend(projectId, kind)
        .query("select extract(epoch from at)::float8 as at from ticks order by id")
    ).rows;
  const fault = trap();
  const doomed = await spawnService({ ...env, ...fault.env }, fault.node);
  await one.deployed(projectId);
  fault.arm({ point: "job ran, timetable not moved" });
  await doomed.exited;
  const before = (await ticks("live")).length;
  await expect.poll(async () => (await ticks("live")).length).toBeGreaterThan(before + 1);
  const times = (await ticks("live")).map(({ at }) => at);
  const [{ runs }] = await one.api.backend(projectId, "live").jobs();
  expect(Math.min(...times.slice(1).map((at, index) => at - times[index]))).toBeGreaterThan(1.9);
  expect([runs[0].status, await ticks("preview")]).toEqual(["succeeded", []]);
});
