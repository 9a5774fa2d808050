// The page's timers fire only when the check moves this clock. A check so takes no longer for an app's
// delays, and a busy machine can't make an app's own timeouts expire.

type Timer = { due: number; depth: number; period?: number; run(): void };

/** A timer that keeps setting the next one is a clock or an animation, and never finishes. */
const MAX_DEPTH = 2;
const CLIENT_TICKS_MS = [30_000, 25_000];
/** Longer than an animation that a person is expected to wait for. */
const FRAME_MS = 2000;

const timers = new Map<number, Timer>();
let lastId = 0;
let now = 0;
let depth = 0;
let skipped = 0;

export const realTimeout = window.setTimeout.bind(window);

function add(handler: TimerHandler, delay: unknown, args: unknown[], repeats: boolean): number {
  const wait = Math.max(1, Number(delay) || 0);
  const run = typeof handler === "function" ? () => handler(...args) : () => {};
  lastId += 1;
  timers.set(lastId, { due: now + wait, depth: depth + 1, period: repeats ? wait : undefined, run });
  return lastId;
}

export function installClock(): void {
  const schedule = (repeats: boolean) =>
    ((handler: TimerHandler, delay?: number, ...args: unknown[]) =>
      add(handler, delay, args, repeats)) as typeof setTimeout & typeof setInterval;
  const cancel = ((id: number) => void timers.delete(id)) as typeof clearTimeout;
  window.setTimeout = schedule(false);
  window.setInterval = schedule(true);
  window.clearTimeout = cancel;
  window.clearInterval = cancel;
  // Debouncers read the time when their timer fires, and wait again if it hasn't passed.
  const realNow = Date.now;
  Date.now = () => realNow() + now;
  const sinceLoad = performance.now.bind(performance);
  performance.now = () => frameTime(sinceLoad());
}

/** The time by which scripts animate. */
export const frameTime = (real: number): number => real + now + skipped;

/** The next frame shows the end of what scripts are animating. */
export function skipAnimations(): void {
  skipped += FRAME_MS;
}

/** Supabase's client has intervals of its own, for the session's token and for Realtime's heartbeat. */
export function mayPoll(): boolean {
  const periods = [...timers.values()].flatMap(({ period, depth }) => period ?? (depth > MAX_DEPTH ? 0 : []));
  return periods.some((period, at) => !CLIENT_TICKS_MS.includes(period) || periods.indexOf(period) < at);
}

export function clockTime(): number {
  return now;
}

/** Fires the next timer that is due by `until`, and says whether there was one. */
export function fireNextTimer(until: number, { endless }: { endless: boolean }): boolean {
  let next: [number, Timer] | undefined;
  for (const entry of timers) {
    const [, timer] = entry;
    const isEndless = timer.period !== undefined || timer.depth > MAX_DEPTH;
    if (timer.due <= until && (endless || !isEndless) && (!next || timer.due < next[1].due)) {
      next = entry;
    }
  }
  if (!next) {
    return false;
  }
  const [id, timer] = next;
  now = Math.max(now, timer.due);
  if (timer.period === undefined) {
    timers.delete(id);
  } else {
    timer.due = now + timer.period;
  }
  depth = timer.depth;
  try {
    timer.run();
  } catch (error) {
    reportError(error);
  }
  depth = 0;
  return true;
}
