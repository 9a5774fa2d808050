import { readdirSync, readFileSync } from "node:fs";

export function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // The process ended between the listing and the read.
    return "";
  }
}

/** A process and its descendants. */
export function familyOf(root) {
  const parents = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => [Number(pid), Number(/^PPid:\s+(\d+)/m.exec(readProc(pid, "status"))?.[1])]);
  const family = [root];
  for (const member of family) {
    family.push(...parents.filter(([, parent]) => parent === member).map(([pid]) => pid));
  }
  return family;
}

/** One that has ended and waits for a parent to notice doesn't count. */
export function isRunning(pid) {
  return /^State:\s+[^ZX]/m.test(readProc(pid, "status"));
}

/** How many processes have the text in their command line. */
export function countProcesses(text) {
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && readProc(pid, "cmdline").includes(text))
    .length;
}
