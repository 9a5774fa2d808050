import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packagePath } from "../src/platform/package-info.ts";
import { agentFor } from "../test/support/mcp-agent.ts";
import { shopFiles } from "../test/support/shop-app.ts";
import { startBenchService } from "./bench-service.ts";
import { medianOf, ms, report, reportRatio, timed } from "./measure.ts";
import { customerOf, publish, shopIn } from "./published-app.ts";

/** The last release that published with no rehearsal. */
const BEFORE = "65828ef";
const repoRoot = packagePath("");
const ROWS = 100_000;
/** No model answers sooner. */
const FIRST_TURN_MS = 2000;

function checkoutOf(commit) {
  const cwd = join(tmpdir(), `stagewright-checkout-${commit}`);
  if (!existsSync(join(cwd, "node_modules"))) {
    mkdirSync(cwd, { recursive: true });
    const input = execFileSync("git", ["archive", commit], { cwd: repoRoot, maxBuffer: 2 ** 30 });
    execFileSync("tar", ["-xf", "-"], { cwd, input });
    execFileSync("npm", ["ci", "--ignore-scripts", "--silent"], { cwd, stdio: "inherit" });
  }
  return cwd;
}

const edit = async ({ api }, id) => agentFor(await api.edit(id, { prompt: "A change", agent: "external" }));

/** Each is of a new commit that a run has verified. */
async function publishTime(service, id, filesOf) {
  let count = 0;
  return medianOf(3, async () => {
    const agent = await edit(service, id);
    await sleep(FIRST_TURN_MS);
    await agent.write(filesOf(`Shop ${++count}`));
    await agent.done();
    return timed(() => publish(service, id));
  });
}

/** A run's first migration makes the copy, and its second finds it there. */
async function benchRunsCopy(service, id) {
  let count = 0;
  const migrate = (agent) =>
    timed(() =>
      agent.mustPass("db_migrate", {
        name: `add_${++count}`,
        sql: `alter table notes add extra_${count} text`,
      }),
    );
  const seconds = [];
  const first = await medianOf(5, async () => {
    const agent = await edit(service, id);
    await sleep(FIRST_TURN_MS);
    const time = await migrate(agent);
    seconds.push(await migrate(agent));
    await service.api.cancel(agent.run.id);
    return time;
  });
  const plain = await medianOf(5, () => seconds.shift());
  report(
    `A run's first db_migrate on ${ROWS.toLocaleString("en")} rows, and its second`,
    `${ms(first)}, ${ms(plain)}`,
  );
  reportRatio("What the run's copy adds", ms(first - plain), (first - plain) / plain, 2);
}

function tenPages(heading) {
  const route = (index) =>
    `<Route path="/${index || ""}" element={<main><h1>${heading} ${index}</h1><p>Some text.</p></main>} />`;
  const routes = Array.from({ length: 10 }, (_, index) => route(index)).join("\n");
  return {
    ...shopFiles(),
    "src/components/Shop.tsx": `import { Route, Routes } from "react-router";\n\nexport const Shop = () => <Routes>${routes}</Routes>;\n`,
  };
}

export async function benchPublish() {
  const [times, withPages] = [[], []];
  for (const root of [checkoutOf(BEFORE), repoRoot]) {
    const service = await startBenchService({}, "serve", root);
    try {
      const id = await shopIn(service);
      await customerOf(service, id, ROWS, "preview");
      times.push(await publishTime(service, id, (heading) => shopFiles("title", heading)));
      // With no database, the rendering is all that the two releases do differently.
      const site = await service.scaffold();
      await site.write(tenPages("Shop"));
      await site.done();
      withPages.push(await publishTime(service, site.run.projectId, tenPages));
      await (root === repoRoot && benchRunsCopy(service, id));
    } finally {
      await service.stop();
    }
  }
  reportRatio(
    `A publish with no migration, at ${BEFORE} and now`,
    times.map(ms).join(", "),
    times[1] / times[0],
    1.5,
  );
  reportRatio(
    "A publish of ten pages, which are now rendered",
    withPages.map(ms).join(", "),
    withPages[1] / withPages[0],
    1.5,
  );
}
