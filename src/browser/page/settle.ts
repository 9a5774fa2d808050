import { clockTime, fireNextTimer, skipAnimations } from "./clock.ts";
import { all } from "./elements.ts";
import { forgetRepeats, requests } from "./requests.ts";
import { isBusy, nextFrame, nextTask, pause, work } from "./work.ts";

const QUIET_TASKS = 4;
/** A page that never stops changing is judged as it stands. */
const MAX_TASKS = 400;
/** To begin an animation, end it, and hear of the end. Only an endless one takes more. */
const MAX_FRAMES = 3;
/** What has slid out makes way for what slides in. */
const MAX_SCENES = 3;
const MAX_TIMERS = 30;
const MAX_ENDLESS_TIMERS = 300;

function finishAnimations(): boolean {
  const finite = document.getAnimations().filter(({ playState, playbackRate, effect }) => {
    const end = effect?.getComputedTiming().endTime;
    return playState === "running" && playbackRate !== 0 && Number.isFinite(end);
  });
  for (const animation of finite) {
    animation.finish();
  }
  // Only an app that listens for the end needs the frame which tells it.
  return finite.some((animation) => !(animation instanceof CSSTransition));
}

async function untilQuiet(): Promise<void> {
  forgetRepeats();
  for (let quiet = 0, tasks = 0; quiet < QUIET_TASKS && tasks < MAX_TASKS; ) {
    const before = work.activity;
    const wasBusy = isBusy();
    await (wasBusy ? pause(1) : nextTask());
    tasks = wasBusy ? 0 : tasks + 1;
    quiet = wasBusy || work.activity !== before ? 0 : quiet + 1;
  }
}

/** Draws the end of the animations under way, and says whether that brought up new elements. */
async function playScene(): Promise<boolean> {
  let known: Set<Element> | undefined;
  for (let frames = 0; (finishAnimations() || work.wantsFrame) && frames < MAX_FRAMES; frames += 1) {
    known ??= new Set(all("*"));
    work.wantsFrame = false;
    skipAnimations();
    await nextFrame();
    await untilQuiet();
  }
  return known !== undefined && all("*").some((element) => !known.has(element));
}

async function untilDrawn(): Promise<void> {
  await untilQuiet();
  for (let scenes = 1; (await playScene()) && scenes < MAX_SCENES; ) {
    scenes += 1;
  }
}

/** Waits until the page has nothing left to do within the next `milliseconds` of its clock. */
export async function settle(milliseconds: number): Promise<void> {
  const until = clockTime() + milliseconds;
  await untilDrawn();
  let fired = 0;
  while (fired < MAX_TIMERS && !requests.loop && fireNextTimer(until, { endless: false })) {
    fired += 1;
    await untilQuiet();
  }
  if (fired > 0) {
    await untilDrawn();
  }
}

/**
 * Lets time pass, for intervals too, until `isDone`. Work that can't be watched, such as a worker's, gets
 * `frames` of the page's own frames, which slow down with the machine.
 */
export async function waitUntil(isDone: () => unknown, milliseconds: number, frames: number): Promise<void> {
  const until = clockTime() + milliseconds;
  for (let fired = 0, drawn = 0; !isDone() && !requests.loop && drawn < frames; ) {
    if (fired < MAX_ENDLESS_TIMERS && fireNextTimer(until, { endless: true })) {
      fired += 1;
    } else {
      drawn += 1;
      finishAnimations();
      skipAnimations();
      await nextFrame();
    }
    await untilQuiet();
  }
}
