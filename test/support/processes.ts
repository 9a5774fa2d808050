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
