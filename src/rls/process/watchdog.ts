// Runs on a thread of its own, because a busy Postgres never yields the child's main thread.
import { writeSync } from "node:fs";

const MAX_RESIDENT_BYTES = 1536 * 1024 * 1024;
const parent = process.ppid;
let reportedMs = 0;

// Each line on stdout is the processor time so far, by which the parent tells endless SQL from a stalled process.
setInterval(() => {
  const { user, system } = process.cpuUsage();
  const isTooLarge = process.memoryUsage.rss() > MAX_RESIDENT_BYTES;
  const usedMs = Math.round((user + system) / 1000);
  try {
    if (isTooLarge || usedMs - reportedMs >= 100) {
      reportedMs = usedMs;
      writeSync(1, `${isTooLarge ? "memory" : usedMs}\n`);
    }
  } catch {
    // The parent is gone, or too busy to read.
  }
  if (isTooLarge || process.ppid !== parent) {
    process.kill(process.pid, "SIGKILL");
  }
}, 50);
