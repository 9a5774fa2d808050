import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, expect, test, vi } from "vitest";
import { sample } from "../../support/depth.ts";
import { startFakeAnthropic } from "../../support/fake-anthropic.ts";
import { scratchDir } from "../../support/folders.ts";
import { familyOf, readProc } from "../../support/processes.ts";
import { newInstallation, sharedServers, spawnService } from "../../support/service.ts";
import { below, expectNoProcessLeft, expectSound, ROUNDS, scriptRun, seed } from "./scenario.ts";
import { smallDisk } from "./small-disk.ts";

const model = await startFakeAnthropic();
afterAll(() => model.close());

async function serviceWithAProject(env, node = undefined) {
  const service = await spawnService({ ...env, ...model.env }, node);
  scriptRun(model, "Start");
  const { id, projectId } = await service.api.scaffold({ prompt: "An app" });
  return { service, projectId, commits: [(await service.ended(id)).commit] };
}

/** Runs an edit to its end, with `fault` set off as the model is asked for that turn. */
async function editWith({ service, projectId }, turn, fault) {
  let isDue = true;
  const onTurn = async (now) => {
    if (now === turn && isDue) {
      isDue = false;
      await fault();
    }
  };
  scriptRun(model, `Version ${Math.random()}`, { onTurn });
  return service.ended((await service.api.edit(projectId, { prompt: "Change it" })).id);
}

async function expectCleanStop(service) {
  const family = familyOf(service.child.pid);
  expect((await service.stop()).code).toBe(0);
  await expectNoProcessLeft(family);
}

const STORES = sample(["embedded", "shared"], (setUp) => setUp === "embedded");

describe.each(STORES)(`on the %s store, with seed ${seed}`, (setUp) => {
  test("a full disk stops a run and loses nothing, and all works again once there is room", async () => {
    const [disk, installation] = [await smallDisk(), await newInstallation(setUp)];
    disk.copyIn(installation.STAGEWRIGHT_DATA_DIR);
    const env = { ...installation, STAGEWRIGHT_DATA_DIR: disk.dir };
    const state = await serviceWithAProject(env, [...disk.enter, process.execPath]);
    const { service, projectId, commits } = state;

    for (const turn of [2, 3]) {
      const isFull = Promise.withResolvers();
      const ending = editWith(state, turn, () => isFull.resolve(disk.fill()));
      await isFull.promise;
      await expect(service.api.saveFile(projectId, "notes.md", "Text")).rejects.toMatchObject({
        status: 503,
      });
      await vi.waitFor(
        async () =>
          expect(await (await service.fetch("/metrics")).text()).toContain("stagewright_runs_held 0"),
        { timeout: 60_000 },
      );
      disk.free();
      // Where not even the run's end could be stored, it goes on now.
      const run = await ending;
      expect(run.message).toMatch(/disk is full|Verified and committed/);
      commits.push(...(run.commit ? [run.commit] : []));
    }
    commits.push((await editWith(state, 0, () => {})).commit);

    await expectCleanStop(service);
    const roomy = scratchDir();
    disk.copyOut(roomy);
    await expectSound(await spawnService({ ...service.env, STAGEWRIGHT_DATA_DIR: roomy }), projectId, {
      commits,
    });
  });

  test("a browser that is killed, before the gates or during them, costs the run nothing", async () => {
    const state = await serviceWithAProject(await newInstallation(setUp));
    const { service, projectId, commits } = state;
    function killBrowser() {
      const browser = familyOf(service.child.pid).filter((pid) => /chrom/i.test(readProc(pid, "comm")));
      expect(browser.length).toBeGreaterThan(0);
      process.kill(browser[0], "SIGKILL");
    }
    for (const delayMs of sample([0, ...below(400, ROUNDS)], (_, index) => index < 2)) {
      let killed = Promise.resolve();
      const run = await editWith(state, 3, () => {
        killed = sleep(delayMs).then(killBrowser);
      });
      await killed;
      expect(run).toMatchObject({ status: "succeeded", turns: 4 });
      expect(run.gates).toContainEqual(expect.objectContaining({ gate: "render", status: "passed" }));
      commits.push(run.commit, (await editWith(state, 0, () => {})).commit);
    }
    await expectSound(service, projectId, { commits });
    await expectCleanStop(service);
  });
});

describe(`on the shared store, with seed ${seed}`, () => {
  test("a run and its watcher outlast dropped connections, a crash of Postgres and a crash of the S3 server", async () => {
    const { postgres, s3 } = await sharedServers();
    const state = await serviceWithAProject(await newInstallation("shared"));
    const { service, projectId, commits } = state;
    const dropConnections = () =>
      postgres.query(
        service.env.STAGEWRIGHT_DATABASE_URL,
        "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()",
      );
    async function keepDropping() {
      for (const pauseMs of below(150, 20)) {
        await sleep(pauseMs);
        await dropConnections();
      }
    }
    const crash = (server) => async () => {
      await server.stop();
      await sleep(3000);
      await server.start();
    };

    for (const [turn, fault] of [
      [1, keepDropping],
      [3, keepDropping],
      [3, crash(postgres)],
      [3, crash(s3)],
    ]) {
      let isOver = Promise.resolve();
      const run = await editWith(state, turn, () => {
        isOver = fault();
      });
      await isOver;
      expect(run.status).toBe("succeeded");
      commits.push(run.commit);
      await expectSound(service, projectId, { commits });
    }

    await postgres.stop();
    for (const path of ["/healthz", "/v1/projects"]) {
      expect(await (await service.fetch(path)).json()).toMatchObject({
        error: { code: "store_unavailable" },
      });
    }
    await postgres.start();
    await vi.waitFor(async () => expect((await service.fetch("/healthz")).status).toBe(200), {
      timeout: 30_000,
    });
    await expectCleanStop(service);
    expect(service.output.stderr).not.toContain("password-of");
  });
});
