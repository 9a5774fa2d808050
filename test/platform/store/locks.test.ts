import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { afterAll, expect, test } from "vitest";
import { newInstallation, openParts } from "../../support/service.ts";

const installation = await newInstallation("shared");
const [here, there] = [await openParts(installation), await openParts(installation)];
afterAll(() => Promise.all([here.close(), there.close()]));

function endSessionOf(key) {
  return sql`select pg_terminate_backend(pid, 30000) from pg_locks where locktype = 'advisory'
    and (classid::bigint << 32 | objid::bigint) = hashtextextended(${key}, 0)`.execute(there.store.database);
}

test("a query that Postgres refuses costs nobody their lock", async () => {
  const { locks, database } = here.store;
  await locks.take("held", async ({ signal, fence }) => {
    await expect(locks.take("a \0 in the key", async () => {})).rejects.toThrow("invalid byte");
    await database.transaction().execute(fence);
    expect(signal.aborted).toBe(false);
  });
});

test("work whose lock is lost is aborted, and can't write past its fence", async () => {
  const { locks, database } = here.store;
  await locks.take("lost", async ({ signal, fence }) => {
    await database.transaction().execute(fence);
    await Promise.all([once(signal, "abort"), endSessionOf("lost")]);
    await there.store.locks.take("lost", () =>
      expect(database.transaction().execute(fence)).rejects.toMatchObject({ status: 503 }),
    );
  });
  expect(await locks.take("lost", async ({ signal }) => signal.aborted)).toBe(false);
});

test("a lock's next holder waits for a write that had passed the fence", async () => {
  const order = [];
  let next: Promise<unknown>;
  await here.store.locks.take("key", ({ fence }) =>
    here.store.database.transaction().execute(async (transaction) => {
      await fence(transaction);
      await endSessionOf("key");
      next = there.store.locks.take("key", async () => order.push("next holder"));
      await sleep(300);
      order.push("write");
    }),
  );
  await next;
  expect(order).toEqual(["write", "next holder"]);
});
