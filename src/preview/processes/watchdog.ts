// Runs on a thread of its own, because a job that spins never hears that the service has died.
import { workerData } from "node:worker_threads";

const LOOK_MS = 1000;

setInterval(() => {
  if (process.ppid !== workerData) {
    // The main thread gets a moment to leave by itself, and to end its browser.
    setTimeout(() => process.kill(process.pid, "SIGKILL"), LOOK_MS);
  }
}, LOOK_MS);
