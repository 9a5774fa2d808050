import { setTimeout as sleep } from "node:timers/promises";
import { smallApp } from "../test/support/mcp-agent.ts";
import { familyOf, readProc } from "../test/support/processes.ts";
import { listening, NOTES, signedUp, visitorOf } from "../test/support/supabase-client.ts";
import { startBenchService } from "./bench-service.ts";
import { fine, median, medianOf, report, timed } from "./measure.ts";

const APPS = 20;
const SUBSCRIBERS = 100;
const IDLE_MS = 130_000;
const HELLO = 'Deno.serve(() => Response.json({ hello: "world" }));';

async function benchCalls(ann) {
  const orThrow = ({ error }) => error && Promise.reject(error);
  const rest = await medianOf(200, () => timed(() => ann.from("notes").select().limit(1).then(orThrow)));
  const cold = await timed(() => ann.functions.invoke("hello").then(orThrow));
  const warm = await medianOf(200, () => timed(() => ann.functions.invoke("hello").then(orThrow)));
  report("A REST call", fine(rest));
  report("A function's first call", fine(cold));
  report("A warm function call", `${fine(warm)}, ${(warm / rest).toFixed(2)}×`, "3×", warm / rest <= 3);
}

/** From sending an insert until the last subscriber has it. Each has a socket of its own, and passes the policy. */
async function benchRealtime(ann, connection) {
  const { session } = (await ann.auth.getSession()).data;
  const clients = [];
  let onChange = () => {};
  async function timeFor(count) {
    while (clients.length < count) {
      const client = visitorOf(connection);
      await client.auth.setSession(session);
      const channel = client
        .channel("notes")
        .on("postgres_changes", { event: "INSERT", schema: "public" }, () => onChange());
      await listening(channel, "system", {});
      clients.push(client);
    }
    return medianOf(40, async () => {
      const { promise, resolve } = Promise.withResolvers();
      let heard = 0;
      onChange = () => ++heard === count && resolve();
      return timed(() => Promise.all([promise, ann.from("notes").insert({ body: "A note" }).throwOnError()]));
    });
  }
  const [one, many] = [await timeFor(1), await timeFor(SUBSCRIBERS)];
  await Promise.all(clients.map((client) => client.removeAllChannels()));
  report("A change reaches 1 subscriber", fine(one));
  report(
    `A change reaches ${SUBSCRIBERS}`,
    `${fine(many)}, ${(many / one).toFixed(2)}×`,
    "5×",
    many / one <= 5,
  );
}

async function benchManyApps(service, projectId) {
  const zip = await service.api.exportZip(projectId);
  const connections = [];
  while (connections.length < APPS) {
    const imported = await service.api.importZip(zip);
    connections.push(await service.api.supabase((imported.project ?? imported).id));
  }
  const times = [];
  const use = async (connection) => {
    const user = await signedUp(connection, "ann@example.com");
    for (let count = 0; count < 10; count += 1) {
      times.push(await timed(() => user.from("notes").insert({ body: "A note" }).throwOnError()));
    }
  };
  const started = performance.now();
  const answered = (await Promise.allSettled(connections.map(use))).filter(
    ({ status }) => status === "fulfilled",
  ).length;
  const seconds = Math.round((performance.now() - started) / 1000);
  report(
    `${APPS} new apps at once: a sign-up and 10 inserts each`,
    `${answered} answered in ${seconds} s`,
    "all",
    answered === APPS,
  );
  report(
    "Their median insert, and the service's memory",
    `${fine(median(times))}, ${service.footprint().megabytes} MB`,
  );
}

async function withApp(measure) {
  const service = await startBenchService();
  try {
    const agent = await service.scaffold();
    const { projectId } = agent.run;
    await agent.mustPass("db_migrate", {
      name: "notes",
      sql: `${NOTES} alter publication supabase_realtime add table notes;`,
    });
    await agent.write({ ...smallApp(), "supabase/functions/hello/index.ts": HELLO });
    await agent.done();
    const connection = await service.api.supabase(projectId);
    const ann = await signedUp(connection, "ann@example.com");
    await measure({ service, projectId, connection, ann });
  } finally {
    await service.stop();
  }
}

export function benchBackend() {
  return withApp(async ({ service, projectId, connection, ann }) => {
    await benchCalls(ann);
    await benchRealtime(ann, connection);
    await benchManyApps(service, projectId);
  });
}

export function benchIdleBackend() {
  return withApp(async ({ service, ann }) => {
    const running = () =>
      familyOf(service.pid).filter((pid) => /embedded\/child|\/deno\0/.test(readProc(pid, "cmdline"))).length;
    await listening(ann.channel("idle"), "postgres_changes", { event: "*", schema: "public" });
    await ann.functions.invoke("hello");
    report("Databases and functions after a call", `${running()} processes`);
    await sleep(IDLE_MS);
    report("The same two minutes later, with a socket open", `${running()} processes`, "0", running() === 0);
    await ann.removeAllChannels();
  });
}
