// Preloaded into a service. When the file in FAULT_FILE names a point, the process stops dead on reaching it.
import { existsSync, promises as fs, readFileSync, rmSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Jobs } from "../../../src/backend/jobs/jobs.ts";
import { DeployRecords } from "../../../src/deploys/deploy-records.ts";
import { Repository } from "../../../src/projects/repository.ts";
import { RepositoryRecord } from "../../../src/projects/repository-record.ts";
import { EventLog } from "../../../src/runs/record/event-log.ts";
import { familyOf } from "../../support/processes.ts";

const file = process.env.FAULT_FILE;
let passed = 0;

function reach(point) {
  const armed = existsSync(file) && JSON.parse(readFileSync(file, "utf8"));
  if (armed?.point === point && passed++ === (armed.skip ?? 0)) {
    writeFileSync(`${file}.family`, JSON.stringify(familyOf(process.pid)));
    rmSync(file);
    process.kill(process.pid, armed.signal ?? "SIGKILL");
  }
}

function watch(object, method, { before = () => "", after = () => "" }) {
  const original = object[method];
  object[method] = async function (...args) {
    reach(before(...args));
    const result = await original.apply(this, args);
    reach(after(...args));
    return result;
  };
}

watch(fs, "rename", { before: (_from, to) => /\/stages\/.*\/files\//.test(to) && "mid-write" });
syncBuiltinESMExports();
watch(Repository.prototype, "commit", {
  before: () => "about to commit",
  after: () => "committed, no status",
});
watch(RepositoryRecord.prototype, "save", { before: () => "about to publish a commit" });
watch(EventLog.prototype, "append", {
  before: () => "any write to the run",
  after: (_claim, { state }) => state?.status === "succeeded" && "status stored, no webhook",
});
watch(DeployRecords.prototype, "mark", { after: (_id, mark) => mark && "publish marked, schema not moved" });
watch(DeployRecords.prototype, "promote", { before: () => "mid-deploy" });
watch(Jobs.prototype, "run", { after: () => "job ran, timetable not moved" });
