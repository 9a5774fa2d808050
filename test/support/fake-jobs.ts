import { serveJobs } from "../../src/platform/processes/jobs.ts";

serveJobs({
  pid: async () => process.pid,
  wait: (ms) => new Promise((resolve) => setTimeout(resolve, ms, "waited")),
  async spin(_, ask) {
    await ask("May I?");
    while (Date.now()) {}
  },
});
