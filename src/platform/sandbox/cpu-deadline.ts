import { readdirSync, readFileSync } from "node:fs";

const LOOK_MS = 250;
const MS_PER_TICK = 10;
/** A job that waits for something uses no CPU time, so the wall clock ends it after this many deadlines. */
const BACKSTOP = 12;

function childrenOf(pid: number): number[] {
  return readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) =>
      readFileSync(`/proc/${pid}/task/${thread}/children`, "latin1").match(/\d+/g)?.map(Number) ?? [],
  );
}

/** The CPU time of a process and of all that it started. Nothing if it has ended, or there is no /proc. */
export function cpuMsOf(pid: number): number | undefined {
  let total: number | undefined;
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    // User and system time, and the same of the children that have ended.
    const ticks = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 16);
    total = ticks.reduce((sum, count) => sum + Number(count), 0) * MS_PER_TICK;
    return childrenOf(pid).reduce((sum, child) => sum + (cpuMsOf(child) ?? 0), total);
  } catch {
    // A process or a thread can end between any two reads.
    return total;
  }
}

/**
 * Calls `onOverrun` once a process has worked for `cpuMs`, however long a busy machine makes that take, or when
 * `wallMs` have passed. Where CPU time can't be read, the wall clock stands in. Gives the function that cancels it.
 */
export function cpuDeadline(
  pid: number | undefined,
  { cpuMs, wallMs = cpuMs * BACKSTOP }: { cpuMs: number; wallMs?: number },
  onOverrun: () => void,
): () => void {
  const startedAt = performance.now();
  // Taken at the first look, so that a quick job reads nothing.
  let before: number | undefined;
  const timer = setInterval(() => {
    const now = pid === undefined ? undefined : cpuMsOf(pid);
    before ??= now;
    const waited = performance.now() - startedAt;
    const worked = now === undefined || before === undefined ? waited : now - before;
    if (worked >= cpuMs || waited >= wallMs) {
      clearInterval(timer);
      onOverrun();
    }
  }, LOOK_MS);
  return () => clearInterval(timer);
}
