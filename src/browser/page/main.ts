// Runs in every page before the app. `page-script.ts` bundles this folder, and `Tab` calls `commands`.
import type { PageState, Panel } from "../observations.ts";
import { click, fill, see, upload } from "./actions.ts";
import { capture } from "./capture.ts";
import { installClock, mayPoll } from "./clock.ts";
import { hasContent, hasOwnContent, ownPictures, readText, showsUpload } from "./content.ts";
import { readControls } from "./controls.ts";
import { pointAt } from "./dragging.ts";
import { currentAddress, effects, forgetEffects, watchEffects } from "./effects.ts";
import { all, tidy } from "./elements.ts";
import { sources } from "./fibers.ts";
import { layoutFaults } from "./layout.ts";
import { findLoader, isSplash } from "./loading.ts";
import { holdsSessionLock, watchLocks } from "./locks.ts";
import { ageMessages, noteMessages, readMessages } from "./messages.ts";
import { setPainting } from "./painting.ts";
import { takePanels } from "./panels.ts";
import { refocus } from "./refocus.ts";
import { requests, watchRequests } from "./requests.ts";
import { readRouter } from "./router.ts";
import { settle, waitUntil } from "./settle.ts";
import { takeStorageUse, watchStorage } from "./storage.ts";
import { standInForPosition } from "./whereabouts.ts";
import { nextFrame, watchWork } from "./work.ts";

/** Longer than the retries of the usual query libraries. */
const LOADING_MS = 15_000;
const LOADING_FRAMES = 45;

let knownSlow = "";
let splashStays = false;

function read(): PageState {
  const { showsNotFound, ...router } = readRouter();
  const links = (all("a[href]:not([download])") as HTMLAnchorElement[])
    .filter((link) => link.origin === location.origin && !/\.\w+$|^\/_/.test(link.pathname))
    .map((link) => link.pathname + (link.hash.startsWith("#/") ? link.hash : ""));
  return {
    ...router,
    ...readControls(),
    ...readMessages(),
    text: readText(),
    storage: { read: [], changed: [] },
    pictures: ownPictures(),
    showsUpload: showsUpload(),
    // React Router keeps it under this name.
    hasState: Boolean(history.state?.usr),
    hasAsked: requests.count > 0,
    hearsOf: mayPoll() ? ["*"] : [...requests.listensTo],
    address: currentAddress(),
    heading: tidy(document.querySelector("h1,h2")?.textContent).slice(0, 80),
    hasContent: hasContent() && !showsNotFound,
    hasOwnContent: hasOwnContent(),
    links,
    loader: findLoader(),
    loop: requests.loop,
    holdsSessionLock: holdsSessionLock(),
    effects,
  };
}

/** Gives a page that is blank or loading its time, and describes it. */
async function readWhenLoaded(settleMs: number): Promise<PageState> {
  await settle(settleMs);
  if (isSplash() && !splashStays) {
    await waitUntil(() => !isSplash(), LOADING_MS, 1);
    splashStays = isSplash();
    await settle(0);
  }
  const state = read();
  const isSlow = !state.hasContent || !state.hasOwnContent || state.loader;
  const appearance = `${state.address} ${state.hasContent} ${state.loader?.text}`;
  if (!isSlow || state.caught.length > 0 || effects.threw || effects.heldBack || appearance === knownSlow) {
    return state;
  }
  const sent = requests.count;
  await waitUntil(
    () => hasOwnContent() && !findLoader(),
    LOADING_MS,
    state.hasContent && !state.loader ? 1 : LOADING_FRAMES,
  );
  await settle(0);
  const later = read();
  // A page that keeps asking is waiting for something to happen, and may say so with a spinner.
  if (later.loader?.isCertain === false && requests.count > sent + 1) {
    return { ...later, loader: undefined };
  }
  knownSlow = later.loader || !later.hasOwnContent ? appearance : "";
  return later;
}

const commands = {
  capture,
  settle: (milliseconds: number): Promise<true> => settle(milliseconds).then(() => true),
  read,
  async readWhenLoaded(settleMs: number): Promise<PageState & { panels: Panel[] }> {
    const state = await readWhenLoaded(settleMs);
    noteMessages();
    return { ...state, storage: takeStorageUse(), panels: takePanels() };
  },
  refocus,
  nextFrame,
  setPainting,
  /** Sends the writes that wait, and says how many there were. Later ones wait too if `keepsWaiting`. */
  sendWrites(keepsWaiting: boolean): number {
    const waiting = requests.waitingWrites ?? [];
    requests.waitingWrites = keepsWaiting ? [] : undefined;
    for (const send of waiting) {
      send();
    }
    return waiting.length;
  },
  click,
  fill,
  upload,
  see,
  pointAt,
  forgetSession: (): void => sessionStorage.clear(),
  store: (key: string, value: string): void => localStorage.setItem(key, value),
  begin({ holdsBack }: { holdsBack: boolean }): true {
    forgetEffects();
    ageMessages();
    requests.holdsBack = holdsBack;
    return true;
  },
  layoutFaults,
};

export type Commands = typeof commands;

/** The backend's replies are sandboxed, so no callback runs in one, and any wait there would never end. */
function runsCallbacks(): boolean {
  const target = new EventTarget();
  target.addEventListener("probe", (event) => event.preventDefault());
  return !target.dispatchEvent(new Event("probe", { cancelable: true }));
}

if (window === top && location.protocol === "http:" && runsCallbacks()) {
  watchWork();
  watchLocks();
  installClock();
  watchRequests();
  watchEffects();
  watchStorage();
  standInForPosition();
  setPainting(false);
  Object.assign(window, { __stagewrightSources: sources });
  Object.defineProperty(window, "__stagewright", { value: commands });
}
