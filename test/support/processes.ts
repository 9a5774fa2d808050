import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** How many processes have the text in their command line. */
export function countProcesses(text) {
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && commandOf(pid).includes(text)).length;
}

/** Every process that hasn't ended. */
export function liveProcesses() {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((row) => /(\d+)\s+(\d+)\s+(.*)/.exec(row))
    .filter((row) => row && !/^ps |<defunct>/.test(row[3]))
    .map(([, pid, parent, command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

/** The processes that this test started, directly or not. */
export function descendants() {
  const rows = liveProcesses();
  const below = (pid) =>
    rows.filter(({ parent }) => parent === pid).flatMap((row) => [row, ...below(row.pid)]);
  return below(process.pid);
}
