// Runs on a thread of its own, because a busy Postgres never yields the child's main thread.
const MAX_RESIDENT_BYTES = 1536 * 1024 * 1024;
const parent = process.ppid;

setInterval(() => {
  if (process.memoryUsage.rss() > MAX_RESIDENT_BYTES || process.ppid !== parent) {
    process.kill(process.pid, "SIGKILL");
  }
}, 50);
