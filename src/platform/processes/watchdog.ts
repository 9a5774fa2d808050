// Runs on a thread of its own, because a job that spins never hears that the service has died.
import { workerData } from "node:worker_threads";

const LOOK_MS = 100;
const GRACE_MS = 1000;

const { parent, maxResidentBytes } = workerData;
const die = () => process.kill(process.pid, "SIGKILL");

setInterval(() => {
  if (process.ppid !== parent) {
    // The main thread gets a moment to leave by itself, and to end its browser.
    setTimeout(die, GRACE_MS);
  } else if (maxResidentBytes < Infinity && process.memoryUsage.rss() > maxResidentBytes) {
    die();
  }
}, LOOK_MS);
