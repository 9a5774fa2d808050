// `npm run bench`, or `npm run bench -- <section>…`. Run it on a quiet machine.

import { availableParallelism } from "node:os";
import { benchAgent } from "./agent.ts";
import { benchBackend, benchIdleBackend } from "./backend.ts";
import { benchBridge } from "./bridge.ts";
import { benchCost } from "./cost.ts";
import { benchImports } from "./imports.ts";
import { benchIdleJobs } from "./jobs.ts";
import { benchLoad } from "./load.ts";
import { benchPublish } from "./publish.ts";
import { benchRls } from "./rls.ts";
import { benchCommands, benchMemory, benchRuns } from "./runs.ts";
import { benchListing, benchSoak, benchWorkers } from "./scale.ts";
import { benchTemplates } from "./templates.ts";
import { benchManyApps, benchQuiet, benchTraffic } from "./traffic.ts";
import { benchGrown, benchUse, benchVerdicts } from "./use.ts";

const sections = {
  runs: benchRuns,
  agent: benchAgent,
  use: benchUse,
  grown: benchGrown,
  verdicts: benchVerdicts,
  memory: benchMemory,
  load: benchLoad,
  soak: benchSoak,
  listing: benchListing,
  workers: benchWorkers,
  cost: benchCost,
  rls: benchRls,
  backend: benchBackend,
  publish: benchPublish,
  traffic: benchTraffic,
  quiet: benchQuiet,
  "many-apps": benchManyApps,
  "idle-jobs": benchIdleJobs,
  "idle-backend": benchIdleBackend,
  templates: benchTemplates,
  imports: benchImports,
  commands: benchCommands,
  bridge: benchBridge,
};

const asked = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections);
const unknown = asked.find((name) => !Object.hasOwn(sections, name));
if (unknown) {
  console.error(`There is no section "${unknown}". Use any of: ${Object.keys(sections).join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores`);
for (const name of asked) {
  console.log(`\n${name}`);
  await sections[name]();
}
