import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { StagewrightClient } from "../../../src/api/client.ts";
import { isDeep, sample } from "../../support/depth.ts";
import { startFakeAnthropic, turnOf } from "../../support/fake-anthropic.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { getByHost, newInstallation, spawnService } from "../../support/service.ts";
import { below, expectNoProcessLeft, expectSound, ROUNDS, scriptRun, seed, trap } from "./scenario.ts";

const FAULTS = [
  { point: "mid-write", skip: below(3, 1)[0] },
  { point: "committed, no status", table: "first" },
  { point: "about to commit", table: "second" },
  { point: "committed, no status", table: "third" },
  { point: "status stored, no webhook" },
  // A run of this script makes more writes than this.
  ...below(24, ROUNDS).map((skip) => ({
    point: "any write to the run",
    skip,
  })),
];

const model = await startFakeAnthropic();
afterAll(() => model.close());
const notices = [];
const webhookUrl = await serveOnLoopback(async (request) => {
  notices.push(await request.json());
  return new Response();
});

describe.each(["embedded", "shared"])(`killed on the %s store, with seed ${seed}`, (setUp) => {
  const fault = trap();
  const acknowledged = { commits: [], tables: [] };
  let service: object;
  let projectId: string;

  beforeAll(async () => {
    service = await spawnService(
      { ...(await newInstallation(setUp)), ...model.env, ...fault.env },
      fault.node,
    );
    const { key } = await service.api.createKey(
      (await service.api.createAccount({ name: "A user", webhookUrl })).id,
    );
    scriptRun(model, "Start");
    const run = await new StagewrightClient({ url: service.url, token: key }).scaffold({ prompt: "An app" });
    projectId = run.projectId;
    acknowledged.commits.push((await service.ended(run.id)).commit);
  });
  afterAll(() => service.stop("SIGINT"));

  async function restart() {
    await fault.sprung();
    await expectNoProcessLeft(fault.family());
    service = await spawnService(service.env, fault.node);
  }

  const isSampled = ({ point, table }) =>
    setUp === "shared" ? table === "first" : point !== "any write to the run";

  test.each(sample(FAULTS, isSampled))(
    "at $point ($skip), a run goes on from its last turn to one commit",
    async ({ table, ...at }) => {
      const text = `Version ${acknowledged.commits.length}`;
      scriptRun(model, text, { table });
      fault.arm(at);
      // The first write of all can come before the answer is out.
      await service.api.edit(projectId, { prompt: text }).catch(() => {});
      await restart();

      const [{ id }] = await service.api.runs(projectId);
      const run = await service.ended(id);
      expect(run).toMatchObject({ status: "succeeded", prompt: text, turns: 4 });
      expect(run.migrations).toMatchObject(table ? [{ name: table, status: "applied" }] : []);
      expect(await service.text(projectId, "src/first-turn.ts")).toContain(text);
      const turns = model.requests.map(turnOf);
      expect(turns).toEqual(turns.toSorted());
      expect(turns.length).toBeLessThanOrEqual(5);

      const events = await service.events(id);
      const callsOf = (type) =>
        events
          .filter((event) => event.type === type)
          .map(({ callId }) => callId)
          .sort();
      expect(callsOf("tool_result")).toEqual(callsOf("tool_call"));
      await vi.waitFor(() => expect(notices.filter(({ data }) => data.id === id)).toHaveLength(1), {
        timeout: 40_000,
      });

      acknowledged.commits.push(run.commit);
      acknowledged.tables.push(...(table ? [table] : []));
      await expectSound(service, projectId, acknowledged);
    },
  );

  test("mid-import, no project is left", async () => {
    const projectIds = async () => (await service.api.projects()).projects.map(({ id }) => id);
    const body = await (await service.fetch(`/v1/projects/${projectId}/export`)).bytes();
    fault.arm({ point: setUp === "shared" ? "about to publish a commit" : "committed, no status" });
    await expect(service.fetch("/v1/projects/import", { method: "POST", body })).rejects.toThrow();
    await restart();
    expect(await projectIds()).toEqual([projectId]);
  });

  test.runIf(isDeep || setUp === "embedded")("mid-deploy, the deploy is finished and goes live", async () => {
    fault.arm({ point: "mid-deploy" });
    const { id } = await service.api.deploy(projectId);
    await restart();
    const deploy = await service.api.getDeploy(projectId, id, 100);
    expect(deploy).toMatchObject({ status: "succeeded", live: true });
    expect((await getByHost(deploy.stableUrl)).status).toBe(200);
    await expectSound(service, projectId, acknowledged);
  });
});
