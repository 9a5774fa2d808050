import { readFile, writeFile } from "node:fs/promises";
import { getPriority, setPriority } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

/** About a third of a normal share. Much lower, and a busy host would make sound pages miss their deadlines. */
export const BACKGROUND = 5;
/** About a ninth, for work that nothing else waits for. */
export const LAST = 10;
const TRIES = 10;
const RETRY_MS = 110;

const groupOf = (pid: number | "self"): Promise<string> => readFile(`/proc/${pid}/autogroup`, "latin1");

/**
 * Has a child, and all that it starts, give way to the service's requests.
 * It never rejects: the child may have ended already, and works the same at any priority.
 */
export async function runInBackground(pid: number | undefined, priority = BACKGROUND): Promise<void> {
  if (!pid) {
    return;
  }
  try {
    setPriority(pid, Math.max(priority, getPriority(pid)));
    // Lowering a session that they share would lower the service, and the terminal that started it.
    if ((await groupOf(pid)) === (await groupOf("self"))) {
      return;
    }
  } catch {
    return;
  }
  // Linux can share the processor between sessions first, and then a process's own priority counts for nothing.
  for (let tries = 0; tries < TRIES; tries += 1) {
    try {
      return await writeFile(`/proc/${pid}/autogroup`, String(priority), { flag: "r+" });
    } catch (error) {
      // The kernel takes ten such changes a second from users other than root.
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") {
        return;
      }
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }
}
