// The product's promise, as a paying customer meets it.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { trap } from "../server/faults/scenario.ts";
import { getByHost, spawnService } from "../support/service.ts";
import { freePort } from "../support/shared-servers.ts";
import { approvedEdit, kindsOf, SHOP, shopFiles } from "../support/shop-app.ts";
import { signedUp, visitorOf } from "../support/supabase-client.ts";

const RENAME = {
  name: "rename",
  sql: "alter table notes rename body to words; alter table offers rename title to name;",
};

/** Saves note after note. When its column is gone it reloads, as a person would, and gets the other. */
function writeWithoutPause(client) {
  const customer = { answered: [], failures: [], column: "body", isDone: false };
  const writing = (async () => {
    for (let count = 0; !customer.isDone; count += 1) {
      const { error } = await client.from("notes").insert({ [customer.column]: `note ${count}` });
      error ? customer.failures.push(error) : customer.answered.push(`note ${count}`);
      customer.column = error?.code === "PGRST204" || error?.code === "42703" ? "words" : customer.column;
      await sleep(error ? 100 : 10);
    }
  })();
  return Object.assign(customer, {
    async goesOn() {
      const before = customer.answered.length;
      await vi.waitUntil(() => customer.answered.length > before + 5, { timeout: 60_000 });
    },
    stop() {
      customer.isDone = true;
      return writing;
    },
  });
}

test("a customer writes without pause while runs fail, a column is renamed, and publishes are killed and rolled back", async () => {
  const fault = trap();
  const ports = { STAGEWRIGHT_PREVIEW_PORT: String(await freePort()) };
  let service = await spawnService({ ...ports, ...fault.env }, fault.node);
  const { id } = await service.project(shopFiles(), SHOP);
  const first = await service.deployed(id);
  const live = await service.api.supabase(id, "live");
  const client = await signedUp(live, "customer@example.com");
  const customer = writeWithoutPause(client);
  const offersBy = async (column) => (await visitorOf(live).from("offers").select(column)).error;

  for (const sql of [
    "alter table notes add required text not null",
    "alter policy own on notes with check (user_id = (select auth.uid()) and body = 'never')",
  ]) {
    const agent = await service.edit(id);
    await agent.mustPass("db_migrate", { name: "tighten", sql });
    await customer.goesOn();
    await service.api.cancel(agent.run.id);
  }
  await (await approvedEdit(service, id, RENAME, shopFiles("name"))).done();
  const held = await service.deployed(id);
  expect(kindsOf(held)).toEqual(["open_tabs"]);
  await customer.goesOn();
  expect(customer.failures).toEqual([]);
  expect(await offersBy("title")).toBeNull();

  async function killedAt(point, skip = 0) {
    fault.arm({ point, skip });
    await fault.sprung();
    await service.exited;
    service = await spawnService(service.env, fault.node);
  }
  const update = await Promise.all([
    service.api.deploy(id, { confirm: true }),
    killedAt("publish marked, schema not moved").then(() => killedAt("mid-deploy")),
  ]).then(([deploy]) => service.api.getDeploy(id, deploy.id, 120));
  expect(update).toMatchObject({ live: true, held: null });
  expect((await getByHost(update.stableUrl)).body).toBe((await getByHost(update.url)).body);
  expect(await offersBy("name")).toBeNull();
  await customer.goesOn();

  await expect(service.api.rollBack(id, first.id)).rejects.toMatchObject({
    status: 409,
    message: expect.stringMatching(/Nothing was changed.*offers/s),
  });
  expect(await service.api.rollBack(id, first.id, { confirm: true })).toMatchObject({ live: true });
  expect(await service.api.rollBack(id, update.id)).toMatchObject({ live: true });
  await customer.goesOn();
  await customer.stop();

  const { rows } = await service.api.backend(id, "live").query("select json_agg(words) as words from notes");
  expect(rows[0].words).toEqual(expect.arrayContaining(customer.answered));
  expect(new Set(rows[0].words).size).toBe(rows[0].words.length);
}, 300_000);
