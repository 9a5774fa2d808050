// Supabase's client reads the stored session under a lock, which the browser grants a moment before or after the app's
// first render. Some apps hang in one of the two orders. So the order is fixed: opening an address gives the lock
// first, and a reload the render.
import { locks, nextTask, tracked, work, wrap } from "./work.ts";

const QUIET_TASKS = 4;
const MAX_TASKS = 400;

/** While the page's first lock is on its way, what React has scheduled. */
let deferred: (() => void)[] | undefined;
let isFirst = true;

export const holdsSessionLock = (): boolean => locks.held.some((name) => name.startsWith("lock:"));

const isReload = (): boolean =>
  (performance.getEntriesByType("navigation")[0] as PerformanceNavigationTiming | undefined)?.type ===
  "reload";

async function untilRendered(): Promise<void> {
  for (let quiet = 0, tasks = 0; quiet < QUIET_TASKS && tasks < MAX_TASKS; tasks += 1) {
    const before = work.activity;
    await nextTask();
    quiet = work.activity === before ? quiet + 1 : 0;
  }
}

function release(): void {
  for (const post of deferred?.splice(0) ?? []) {
    post();
  }
  deferred = undefined;
}

export function watchLocks(): void {
  wrap(LockManager.prototype, "request", (call, args) => {
    const [name, use] = [String(args[0]), args.at(-1) as (lock: unknown) => unknown];
    const isOrdered = isFirst && name.startsWith("lock:");
    isFirst &&= !isOrdered;
    deferred ??= isOrdered && !isReload() ? [] : undefined;
    let isWaiting = true;
    const stopWaiting = () => {
      locks.waiting -= isWaiting ? 1 : 0;
      isWaiting = false;
      work.activity += 1;
      if (isOrdered) {
        release();
      }
    };
    locks.waiting += 1;
    const granted = call(...args.slice(0, -1), async (lock: unknown) => {
      if (isOrdered && isReload()) {
        await untilRendered();
      }
      stopWaiting();
      locks.held.push(name);
      try {
        return await use(lock);
      } finally {
        locks.held.splice(locks.held.indexOf(name), 1);
        // The request's promise settles only once the browser has heard of the release.
        void tracked(granted).catch(() => {});
      }
    }) as Promise<unknown>;
    return granted.finally(stopWaiting);
  });
  wrap(MessagePort.prototype, "postMessage", (call, args) => {
    deferred ? deferred.push(() => call(...args)) : call(...args);
  });
}
