import { serveJobs } from "../../src/preview/processes/jobs.ts";

serveJobs({
  pid: async () => process.pid,
  async spin(_, ask) {
    await ask("May I?");
    while (Date.now()) {}
  },
});
