import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { familyOf, readProc } from "../test/support/processes.ts";
import { queryAt, startSharedServers } from "../test/support/shared-servers.ts";
import { NOTES } from "../test/support/supabase-client.ts";
import { startBenchService } from "./bench-service.ts";
import { fine, median, percentile, report, reportRatio, timed } from "./measure.ts";
import { callsAt, customerOf, publish, rowsSql, shopIn } from "./published-app.ts";

const CONNECTIONS = 32;
const SECONDS = 4;
const APPS = 100;
const USER = "00000000-0000-4000-8000-000000000001";

/** Keeps each of `calls` going until `work` ends. */
async function during(calls, work) {
  let isOver = false;
  const times = [];
  const loops = calls.map(async (call) => {
    while (!isOver) {
      times.push(await timed(call));
    }
  });
  await work().finally(() => {
    isOver = true;
  });
  await Promise.all(loops);
  return times;
}

/** Calls a second, over 32 connections that take these in turn. */
async function rateOf(...calls) {
  const all = Array.from({ length: CONNECTIONS }, (_, index) => calls[index % calls.length]);
  await during(all, () => sleep(2000));
  return Math.round((await during(all, () => sleep(SECONDS * 1000))).length / SECONDS);
}

/** The same transactions, as a program sends them with `pg`, and joined into one round trip. */
async function ratesThroughPg({ postgres }) {
  await postgres.query(postgres.urlOf("postgres"), "create database direct");
  const pool = new pg.Pool({ connectionString: postgres.urlOf("direct"), max: CONNECTIONS });
  await pool.query(`create role authenticated; create schema auth; grant usage on schema auth to authenticated;
    create table auth.users (id uuid primary key); insert into auth.users values ('${USER}');
    create function auth.uid() returns uuid language sql stable
      as $$ select (current_setting('request.jwt.claims', true)::jsonb ->> 'sub')::uuid $$;
    ${NOTES} grant all on notes to authenticated; ${rowsSql(10_000)}; analyze`);
  const asUser = (statement) => [
    "begin",
    "set local role authenticated",
    `select set_config('request.jwt.claims', '{"sub":"${USER}"}', true)`,
    statement,
    "commit",
  ];
  async function ratesOf(statement) {
    const oneByOne = async () => {
      const client = await pool.connect();
      for (const text of asUser(statement)) {
        await client.query(text);
      }
      client.release();
    };
    return {
      oneByOne: await rateOf(oneByOne),
      joined: await rateOf(() => pool.query(asUser(statement).join(";"))),
    };
  }
  const read = await ratesOf(
    "select json_agg(n)::text from (select id, body from notes order by id desc limit 20) n",
  );
  const insert = await ratesOf("insert into notes (body) values ('A note')");
  await pool.end();
  return { read, insert };
}

/** A server would get to the new rows within a minute, and PGlite does within seconds. */
async function analysed(url) {
  const names = url ? await queryAt(url, "select datname from pg_database where datallowconn") : [];
  await Promise.all([
    sleep(3000),
    ...names.map(({ datname }) => queryAt(new URL(datname, url).href, "analyze")),
  ]);
}

async function withShop(env, rows, work) {
  const service = await startBenchService(env);
  try {
    const id = await shopIn(service);
    await publish(service, id);
    const customer = await customerOf(service, id, rows);
    await analysed(env.STAGEWRIGHT_APPS_DATABASE_URL);
    await work({ service, id, customer });
  } finally {
    await service.stop();
  }
}

async function copyOf({ api }, id) {
  return (await api.importZip(await api.exportZip(id))).id;
}

async function benchFairness(name, { service, id, customer }) {
  const otherId = await copyOf(service, id);
  await publish(service, otherId);
  const other = await customerOf(service, otherId, 100);
  const readsOfOther = () => during([() => other.read()], () => sleep(SECONDS * 1000));
  await readsOfOther();
  const idle = median(await readsOfOther());
  let beside = 0;
  await during(Array(CONNECTIONS).fill(customer.read), async () => {
    beside = median(await readsOfOther());
  });
  reportRatio(
    `One app's p50 idle, and beside another's 32 readers, ${name}`,
    `${fine(idle)}, ${fine(beside)}`,
    beside / idle,
    3,
  );
}

async function withEachEngine(servers, rows, work) {
  for (const [name, env] of [
    ["on Postgres", { STAGEWRIGHT_APPS_DATABASE_URL: servers.apps.urlOf("postgres") }],
    ["on PGlite", {}],
  ]) {
    await withShop(env, rows, (shop) => work(name, shop));
  }
}

async function withServers(work) {
  const servers = await startSharedServers();
  await work(servers).finally(servers.stop);
}

export function benchTraffic() {
  return withServers(async (servers) => {
    const direct = await ratesThroughPg(servers);
    await withEachEngine(servers, 10_000, async (name, shop) => {
      for (const kind of ["read", "insert"]) {
        const rate = await rateOf(shop.customer[kind]);
        const { oneByOne, joined } = direct[kind];
        const most = name === "on PGlite" ? 6 : 3;
        reportRatio(
          `Signed-in ${kind}s a second through pg, and ${name}`,
          `${oneByOne}, ${rate}`,
          oneByOne / rate,
          most,
        );
        report("  With pg's statements joined", `${joined}, ${(joined / rate).toFixed(2)}×`);
      }
      await benchFairness(name, shop);
    });
    const env = await servers.newInstallation();
    await withShop(env, 10_000, async ({ id, customer }) => {
      const one = await rateOf(customer.insert);
      const second = await startBenchService(env);
      const through = callsAt(await second.api.supabase(id, "live"), customer.token);
      await rateOf(through.insert);
      const two = await rateOf(customer.insert, through.insert).finally(second.stop);
      report(
        "Inserts a second through one node and two",
        `${one}, ${two}, ${(two / one).toFixed(2)}×`,
        "0.8×",
        two / one >= 0.8,
      );
    });
  });
}

/** One reader, who asks every 20 ms, while the owner and other visitors do heavy things. */
export function benchQuiet() {
  return withServers((servers) =>
    withEachEngine(servers, 500_000, async (name, { service, id, customer }) => {
      for (let count = 0; count < 30; count += 1) {
        const { error } = await customer.client.storage
          .from("receipts")
          .upload(`${count}`, randomBytes(10 * 2 ** 20));
        await (error && Promise.reject(error));
      }
      async function p99During(work) {
        const times = [];
        const read = async () => sleep(20, times.push(await timed(customer.read)));
        await during([read], () => Promise.all([work(), sleep(SECONDS * 1000)]));
        return percentile(times, 0.99);
      }
      const backUp = async () => {
        const reply = await fetch(`${service.url}/backup`, { method: "POST", headers: service.headers });
        await reply.body.pipeTo(new WritableStream());
      };
      await p99During(() => sleep(10_000));
      const idle = await p99During(() => sleep(10_000));
      for (const [what, work] of [
        ["a backup", backUp],
        ["a publish's snapshot", () => publish(service, id)],
        ["30 sign-ins", () => Promise.all(Array.from({ length: 30 }, customer.signIn))],
      ]) {
        const busy = await p99During(work);
        reportRatio(
          `A reader's p99 idle, and during ${what}, ${name}`,
          `${fine(idle)}, ${fine(busy)}`,
          busy / idle,
          10,
        );
      }
    }),
  );
}

export function benchManyApps() {
  return withServers(({ apps }) =>
    withShop({ STAGEWRIGHT_APPS_DATABASE_URL: apps.urlOf("postgres") }, 10, async ({ service, id }) => {
      const pss = (pid) => Number(/^Pss:\s+(\d+)/m.exec(readProc(pid, "smaps_rollup"))?.[1] ?? 0) / 1024;
      const megabytes = () => familyOf(apps.pid()).reduce((sum, pid) => sum + pss(pid), pss(service.pid));
      const before = megabytes();
      const customers = [];
      while (customers.length < APPS) {
        customers.push(await customerOf(service, await copyOf(service, id), 10, "preview"));
      }
      const use =
        ({ read, insert }) =>
        () =>
          read()
            .then(insert)
            .then(() => sleep(1000));
      let each = 0;
      await during(customers.map(use), async () => {
        await sleep(15_000);
        each = (megabytes() - before) / APPS;
      });
      report(
        `Memory of each of ${APPS} apps in use, service and Postgres`,
        `${each.toFixed(1)} MB`,
        "20 MB",
        each < 20,
      );
    }),
  );
}
