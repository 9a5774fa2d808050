import type { Step } from "../api/journeys.ts";
import { accessibilityProblems } from "./accessibility.ts";
import { type Finding, findingsIn } from "./findings.ts";
import type { LayoutFault, Named, PageState, Screen } from "./observations.ts";
import type { Done, Patience } from "./page/actions.ts";
import type { People } from "./people.ts";
import { routeOf } from "./routes.ts";
import type { Spans } from "./spans.ts";
import type { Tab } from "./tab.ts";
import type { Seeding, Traffic, World } from "./world.ts";

/** The explorer picks a select's choice by its place, before it knows the names. */
export type Action = Step | { fill: string; with: number; nth?: number };
type PageAction = Exclude<
  Action,
  { as: string } | { seed: true } | { row_limit: number } | { time_zone: string }
>;
/** A field that was changed. `label` is what a choice is called. */
export type Entry = Named & { from: string; to: string; label?: string };
export type Observation = {
  screen: Screen;
  traffic: Traffic;
  route: string;
  findings: Finding[];
  entered: Entry[];
};

/** Long enough for what a handler puts off to the next moment, and too short for a message to vanish. */
const MOMENT_MS = 50;
const DRAG_MOVES = 6;
const NO_SEEDING: Seeding = { guessed: [], madeUp: [] };
const MAX_WRITES_TOGETHER = 10;

/** All that exploring needs of a browser. */
export type Player = Omit<Actor, "tab">;

/** Takes steps in an app, and says what came of them. */
export class Actor {
  /** The route patterns that the source and the running router have named. */
  readonly routes: Set<string>;
  /** Keeps deleting and signing out from happening. */
  holdsBack = false;
  readonly #people: People;
  readonly #world: World;
  readonly #patience: Patience;
  #current: { tab: Tab; isNew: boolean } | undefined;
  #address = "";
  #typed: string[] = [];
  #chosen: string[] = [];
  #entered: Entry[] = [];
  #typedSinceLoad = new Set<string>();
  #isMidForm = false;
  #person = "";
  readonly #withRole = new Set<string>();
  #seeding = NO_SEEDING;

  constructor(people: People, world: World, { patience, routes }: { patience: Patience; routes: string[] }) {
    this.#people = people;
    this.#world = world;
    this.#patience = patience;
    this.routes = new Set(routes);
  }

  /** The browser of the person who acted last. */
  get tab(): Tab | undefined {
    return this.#current?.tab;
  }

  get isUsable(): boolean {
    return this.tab?.usable ?? true;
  }

  get seeding(): Seeding {
    return this.#seeding;
  }

  async read(): Promise<PageState | undefined> {
    return this.tab?.call("read");
  }

  async layoutFaults(onFault?: (fault: LayoutFault) => Promise<void>): Promise<LayoutFault[]> {
    return this.tab?.layoutFaults(onFault) ?? [];
  }

  async screenshot(): Promise<Uint8Array | undefined> {
    return this.tab?.screenshot();
  }

  async accessibilityProblems(): Promise<string[]> {
    return this.tab ? accessibilityProblems(this.tab) : [];
  }

  /** What ran inside the app's functions since this was last called. */
  async codeRun(): Promise<Spans> {
    return this.#world.noteCode(await Promise.all(this.#people.tabs.map((tab) => tab.takeCode())));
  }

  async restart(): Promise<void> {
    this.#withRole.clear();
    this.#seeding = NO_SEEDING;
    this.#current = undefined;
    this.#typed = [];
    this.#chosen = [];
    await this.#people.restart();
  }

  async act(action: Action): Promise<Done> {
    if ("seed" in action) {
      this.#seeding = await this.#world.seed();
      return {};
    }
    if ("row_limit" in action) {
      await this.#world.limitRows({ table: action.table, rows: action.row_limit });
      return {};
    }
    if ("as" in action) {
      return this.#become(action);
    }
    const unable = this.#current ? {} : await this.#become({ as: "visitor" });
    if (unable.problem) {
      return unable;
    }
    if ("time_zone" in action) {
      await this.tab?.setTimeZone(action.time_zone);
      return {};
    }
    if ("click" in action && action.together) {
      return this.#clickTogether(action, action.together);
    }
    const { tab } = await this.#arrived("goto" in action || "open_mail" in action);
    const done = await this.#perform(tab, action);
    await tab.settle(MOMENT_MS);
    return tab.usable ? done : { problem: "The page stopped answering." };
  }

  /** Lets the page finish, and judges it and the requests that it sent. */
  async observe(): Promise<Observation> {
    if (!this.#current) {
      await this.act({ as: "visitor" });
    }
    const screen = await (await this.#arrived(false)).tab.look();
    const { showedText, leftBlank = false } = screen.effects;
    const entered = this.#isMidForm ? [] : this.#entered.splice(0);
    const circumstances = {
      typed: this.#typed,
      chosen: this.#chosen,
      wasShown: showedText,
      leftBlank,
      hasMoved: screen.address !== this.#address,
      replaced: entered.map(({ from }) => from).filter((from) => from && !this.#typedSinceLoad.has(from)),
      hasRole: this.#withRole.has(this.#person),
    };
    this.#address = screen.address;
    for (const { to } of entered) {
      this.#typedSinceLoad.add(to);
    }
    const traffic = await this.#world.traffic(circumstances);
    for (const pattern of screen.routes) {
      this.routes.add(screen.base + pattern);
    }
    const route = routeOf(
      screen.address || this.tab?.page.url().replace(/^\w+:\/\/[^/]*|^about:.*/, "") || "/",
      this.routes,
    );
    return {
      screen,
      traffic,
      route,
      entered,
      findings: screen.effects.heldBack ? [] : findingsIn(screen, traffic, route),
    };
  }

  async #become({ as, role }: { as: string; role?: string }): Promise<Done> {
    const browser = await this.#people.browserOf(as, role);
    if (typeof browser === "string") {
      return { problem: browser };
    }
    this.#current = browser;
    this.#person = as.toLowerCase();
    if (role) {
      this.#withRole.add(this.#person);
    }
    return {};
  }

  /** Everyone gets as far as their next write before any is sent, which is the worst order for a race. */
  async #clickTogether(
    { together: _, ...click }: Extract<Step, { click: string }>,
    names: string[],
  ): Promise<Done> {
    const absent = names.find((name) => !this.#people.tabOf(name));
    if (absent) {
      return { problem: `${absent} has no page open. Bring them to it first, after {"as": "${absent}"}.` };
    }
    const tabs = names.map((name) => this.#people.tabOf(name) as Tab);
    const send = async (keepsWaiting: boolean) => {
      const counts = await Promise.all(tabs.map((tab) => tab.call("sendWrites", keepsWaiting)));
      await Promise.all(tabs.map((tab) => tab.settle(MOMENT_MS)));
      return counts.some(Boolean);
    };
    await send(true);
    let problem: string | undefined;
    for (const [index, tab] of tabs.entries()) {
      const done = await this.#perform(tab, click);
      problem ??= done.problem && `For ${names[index]}: ${done.problem}`;
      await tab.settle(MOMENT_MS);
    }
    for (let left = MAX_WRITES_TOGETHER; left > 0 && (await send(true)); ) {
      left -= 1;
    }
    await send(false);
    return { problem };
  }

  /** A new person starts at the front page, unless they are about to go somewhere. */
  async #arrived(isLeaving: boolean): Promise<{ tab: Tab }> {
    const current = this.#current as { tab: Tab; isNew: boolean };
    if (current.isNew && !isLeaving) {
      await current.tab.goto("/");
      await current.tab.settle(MOMENT_MS);
    }
    current.isNew = false;
    return current;
  }

  async #perform(tab: Tab, action: PageAction): Promise<Done> {
    const patience = this.#patience;
    this.#isMidForm = "refocus" in action;
    if ("goto" in action || "reload" in action) {
      this.#typedSinceLoad.clear();
      this.#entered = [];
    }
    if ("goto" in action) {
      return tab.goto(action.goto).then(() => ({}));
    }
    if ("reload" in action) {
      return tab.reload().then(() => ({}));
    }
    if ("open_mail" in action) {
      return this.#openMail(tab, action.open_mail);
    }
    if ("see" in action || "not_see" in action) {
      const text = "see" in action ? action.see : action.not_see;
      const see = () => tab.call("see", text, action.in ?? "", "see" in action, patience);
      // The page may go on to another document while it is watched.
      return (
        (await see()) ?? (await tab.settle(MOMENT_MS).then(see)) ?? { problem: "The app's page is gone." }
      );
    }
    if ((await tab.call("begin", { holdsBack: this.holdsBack })) === undefined) {
      return { problem: "The browser has left the app." };
    }
    if ("refocus" in action) {
      return (await tab.call("refocus")) ?? {};
    }
    if ("phone" in action) {
      return tab.narrow().then(() => ({}));
    }
    if ("press" in action) {
      const failure = await tab.whileAlive(
        tab.page.keyboard.press(action.press).catch((error: Error) => error),
      );
      return failure
        ? { problem: `There is no key "${action.press}". Use a name such as Enter or ArrowDown.` }
        : {};
    }
    if ("drag" in action) {
      return drag(tab, action.drag, action.to);
    }
    const narrowing = { within: "in" in action ? action.in : undefined, nth: action.nth };
    if ("click" in action) {
      this.#chosen.push(action.click);
      return (await tab.call("click", { name: action.click, ...narrowing }, patience)) ?? {};
    }
    if ("upload" in action) {
      const file = { name: action.file, text: action.text };
      return (await tab.call("upload", { name: action.upload, ...narrowing }, file, patience)) ?? {};
    }
    const done = (await tab.call("fill", { name: action.fill, ...narrowing }, action.with, patience)) ?? {};
    const { replaced: from, chosen: label, value: to = label ?? String(action.with) } = done;
    if (from !== undefined && from !== to && from !== label) {
      this.#entered.push({ name: action.fill, nth: action.nth, from, to, label });
    }
    if (label === undefined) {
      this.#typed.push(String(action.with));
    } else {
      this.#chosen.push(label, to);
    }
    return done;
  }

  async #openMail(tab: Tab, part: string | true): Promise<Done> {
    const links = await this.#world.mailLinks();
    const link = URL.parse(links.find((candidate) => part === true || candidate.includes(part)) ?? "");
    if (!link) {
      return {
        problem:
          links.length > 0 ? `The last mail has no link with "${part}".` : "No mail with a link was sent.",
      };
    }
    await tab.goto(link.pathname + link.search + link.hash);
    return {};
  }
}

async function drag(tab: Tab, what: string, where: string): Promise<Done> {
  const [to, from] = [await tab.call("pointAt", where, true), await tab.call("pointAt", what, false)];
  if (!from || !to) {
    return { problem: `"${from ? where : what}" is not on the page.` };
  }
  const { mouse } = tab.page;
  const moves = [
    () => mouse.move(from.x, from.y),
    () => mouse.down(),
    () => mouse.move(from.x + 10, from.y + 10),
    () => mouse.move(to.x, to.y, { steps: DRAG_MOVES }),
    () => mouse.up(),
  ];
  for (const move of moves) {
    await tab.whileAlive(move());
    // Some lists begin a drag only after a long press.
    await tab.settle(500);
  }
  return {};
}

/** If `isWanted`, the player holds back for the length of this work, whatever it does otherwise. */
export async function holdingBack<Result>(
  player: Player,
  isWanted: boolean,
  work: () => Promise<Result>,
): Promise<Result> {
  const { holdsBack } = player;
  player.holdsBack ||= isWanted;
  try {
    return await work();
  } finally {
    player.holdsBack = holdsBack;
  }
}
