// Uses an app as a new user would: finds the way in, opens every page, tries what is there, and signs out last.
import { type Gap, gapsOf } from "../../api/gaps.ts";
import type { Step } from "../../api/journeys.ts";
import { Actor, type Observation } from "../actor.ts";
import type { Confirmed, Picture } from "../findings.ts";
import type { Visit } from "../observations.ts";
import { People } from "../people.ts";
import { hasParameter, normalise, routeOf, staticPath } from "../routes.ts";
import type { Tabs } from "../tab-supply.ts";
import type { World } from "../world.ts";
import { Agenda, RANKS, type Task, type Touched } from "./agenda.ts";
import { confirm, NO_PATIENCE } from "./confirm.ts";
import { TaskRunner } from "./tasks.ts";
import { Walk, type Warning } from "./walk.ts";

/** Budgets are counts and never times, so that a busy machine gets as far as an idle one. */
const MAX_TASKS = 160;
const MAX_TASKS_TO_GET_IN = 40;
const MAX_TASKS_AT_SIGN_IN = 20;
const MAX_TASKS_AFTERWARDS = 30;
const MAX_PAGES = 40;
const MAX_SUSPECTS = 8;

export type ExploreRequest = {
  /** The pages that rendered well for a visitor. Those in `revisit` need another look. */
  visits: Visit[];
  revisit: string[];
  /** The pages that the render gate has faulted already. */
  broken: string[];
  hasAccounts: boolean;
  touched: Touched;
  /** Once the way in is found, how many things to try that the change didn't touch. By default, all. */
  maxUntouched?: number;
};

export type Exploration = {
  account: "none needed" | "own form" | "made" | "guest" | "impossible";
  findings: Confirmed[];
  warnings: Warning[];
  gaps: Gap[];
  pictures: Picture[];
  pages: number;
  tasks: number;
};

class Explorer {
  readonly #request: ExploreRequest;
  readonly #actor: Actor;
  readonly #walk: Walk;
  readonly #runner: TaskRunner;
  readonly #asVisitor: Agenda;
  readonly #asMember: Agenda;
  readonly #accountForms: Task[] = [];
  /** Routes that only the source names may belong to a router under another path. */
  readonly #guessed: Set<string>;
  readonly #gaps: Gap[] = [];
  #tasks = 0;
  #untouchedLeft = Number.POSITIVE_INFINITY;

  constructor(actor: Actor, request: ExploreRequest) {
    this.#request = request;
    this.#actor = actor;
    this.#guessed = new Set(actor.routes);
    this.#walk = new Walk(actor);
    this.#runner = new TaskRunner(actor, this.#walk);
    this.#asVisitor = new Agenda(actor.routes, request.touched);
    this.#asMember = new Agenda(actor.routes, request.touched);
  }

  async run(): Promise<Exploration> {
    const walk = this.#walk;
    await walk.restart();
    await this.#lookAround();
    const account = this.#request.hasAccounts ? await this.#getIn() : "none needed";
    this.#untouchedLeft = this.#request.maxUntouched ?? this.#untouchedLeft;
    if (walk.session === "none") {
      await this.#useEverything(this.#asVisitor, "");
    } else {
      await this.#useEverything(this.#asMember, ", signed in");
      await this.#finishAsVisitor();
    }
    const gaps = [...this.#gaps, ...gapsOf("not_reached", this.#notReached())];
    const findings: Confirmed[] = [];
    for (const suspect of walk.suspects.values()) {
      const isRule = walk.works.has(suspect.finding.request?.unlessWorks ?? "");
      const confirmed = isRule ? undefined : await confirm(this.#actor, suspect);
      findings.push(...(confirmed ? [confirmed] : []));
    }
    const { pictures, reached } = walk;
    const warnings = [...walk.warnings.values()];
    return { account, findings, warnings, gaps, pictures, pages: reached.size, tasks: this.#tasks };
  }

  get #mayGoOn(): boolean {
    return this.#walk.suspects.size < MAX_SUSPECTS;
  }

  /** Starts from what the render gate saw, which saves loading those pages again. */
  async #lookAround(): Promise<void> {
    const { visits, revisit } = this.#request;
    for (const pattern of visits.flatMap(({ routes, base }) => routes.map((route) => base + route))) {
      this.#actor.routes.add(pattern);
    }
    for (const path of this.#request.broken) {
      this.#walk.reached.add(path);
    }
    for (const visit of visits) {
      const route = routeOf(visit.address, this.#actor.routes);
      this.#walk.reached.add(route);
      this.#asVisitor.discover({ screen: visit, route }, [[{ goto: visit.path }]]);
    }
    for (const path of revisit) {
      await this.#open(path, this.#asVisitor);
    }
  }

  async #getIn(): Promise<Exploration["account"]> {
    const walk = this.#walk;
    const isIn = () => walk.session === "member";
    const mayHelp = ({ last }: Task) => !last && !isIn();
    await this.#work(this.#asVisitor, MAX_TASKS_TO_GET_IN, mayHelp);
    // Large public pages can use up that budget before the way in gets its turn.
    await this.#work(
      this.#asVisitor,
      MAX_TASKS_AT_SIGN_IN,
      (task) => mayHelp(task) && this.#asVisitor.accountRoutes.has(task.route),
    );
    if (isIn()) {
      await walk.photograph("Signed up through the app's own form");
      return "own form";
    }
    await this.#work(this.#asVisitor, 1, ({ last }) => last === "guest");
    if (walk.session === "guest") {
      return "guest";
    }
    await walk.restart();
    const { problem, step } = await walk.take({ as: "ann" });
    walk.entry = problem ? [] : [step];
    if (problem) {
      this.#gaps.push({ kind: "incomplete", message: `Nothing behind the sign-in was tried. ${problem}` });
    }
    return problem ? "impossible" : "made";
  }

  async #useEverything(agenda: Agenda, who: string): Promise<void> {
    const walk = this.#walk;
    const isLeaving = ({ last }: Task) => last === "signOut";
    const budget = () => MAX_TASKS - this.#tasks;
    if (walk.here && !walk.isBroken) {
      agenda.discover(walk.here, [[{ goto: walk.here.screen.address }]]);
    }
    await this.#tour(agenda, who);
    const before = this.#tasks;
    await this.#work(agenda, budget(), ({ last }) => !last);
    // Pages show other things now that there are records, and must survive a reload with them.
    if (walk.writes.length > 0 || (this.#runner.accepted.size > 0 && this.#tasks > before)) {
      await this.#tour(agenda);
      await this.#work(agenda, budget(), ({ last }) => !last);
    }
    await this.#work(agenda, MAX_TASKS_AFTERWARDS, (task) => task.last !== undefined && !isLeaving(task));
    if (await this.#work(agenda, 1, isLeaving)) {
      await walk.photograph("Signed out");
    }
  }

  /** Signing in again, the other ways to sign up, and what a visitor can do that wasn't tried on the way in. */
  async #finishAsVisitor(): Promise<void> {
    const walk = this.#walk;
    const agenda = this.#asVisitor;
    if (walk.session === "none") {
      this.#retryAccountForms();
    }
    for (
      let left = MAX_TASKS_AFTERWARDS;
      left > 0 && agenda.waiting.some((task) => this.#isWithinBudget(task, agenda));
      left -= 1
    ) {
      if (walk.session !== "none") {
        await walk.restart();
      }
      await this.#work(agenda, 1, () => true);
      if (walk.session === "member" && walk.here?.traffic.signedUp) {
        await this.#tour(this.#asMember);
      }
    }
  }

  /** A form that turned an unknown person away may let them in now that they have an account. */
  #retryAccountForms(): void {
    for (const task of this.#accountForms.splice(0)) {
      this.#asVisitor.add(task);
    }
  }

  async #tour(agenda: Agenda, who?: string): Promise<void> {
    const opened = new Set<string>();
    const {
      touched: { text },
      broken,
    } = this.#request;
    const next = () => {
      const paths = ["/", ...this.#actor.routes]
        .flatMap((pattern) => staticPath(pattern) ?? [])
        .map(normalise);
      const waiting = paths.filter(
        (path) => !opened.has(path) && (agenda === this.#asMember || !broken.includes(path)),
      );
      return waiting.find((path) => path !== "/" && text.includes(path.slice(1))) ?? waiting[0];
    };
    for (let path = next(); path !== undefined && opened.size < MAX_PAGES && this.#mayGoOn; path = next()) {
      opened.add(path);
      await this.#open(path, agenda, who);
    }
  }

  async #open(path: string, agenda: Agenda, who?: string): Promise<void> {
    const walk = this.#walk;
    const way: Step[] = [{ goto: path }];
    const isWrongGuess = ({ screen }: Observation) =>
      this.#guessed.has(path) && !screen.matched && path !== "/";
    walk.own = way;
    await walk.take({ goto: path });
    const seen = await walk.observe(({ kind }, here) => kind !== "blank" || !isWrongGuess(here));
    if (!this.#actor.tab?.usable) {
      await walk.recover();
    } else if (!walk.isBroken) {
      agenda.discover(seen, [way]);
      if (who !== undefined && seen.route === path) {
        await walk.photograph(`Opened ${seen.screen.heading || path}${who}`);
      }
      await walk.inspect({ scans: who !== undefined });
    }
  }

  #isWithinBudget(task: Task, agenda: Agenda): boolean {
    return this.#untouchedLeft > 0 || agenda.isTouched(task) || task.last === "signOut";
  }

  /** Gives how many tasks it took up. */
  async #work(agenda: Agenda, budget: number, isAllowed: (task: Task) => boolean): Promise<number> {
    const walk = this.#walk;
    let count = 0;
    for (; count < budget && this.#mayGoOn; count += 1) {
      const task = agenda.take(walk.here, (one) => isAllowed(one) && this.#isWithinBudget(one, agenda));
      if (!task) {
        break;
      }
      this.#untouchedLeft -= agenda.isTouched(task) ? 0 : 1;
      const session = walk.session;
      const after = await this.#runner.run(task, agenda);
      this.#tasks += after ? 1 : 0;
      if (after) {
        await this.#noteOutcome(task, after, session);
      }
      if (
        this.#actor.tab?.usable === false ||
        (after && walk.isBroken && after.traffic.works.length > 0 && session === walk.session)
      ) {
        await walk.recover();
      }
    }
    return count;
  }

  async #noteOutcome(task: Task, after: Observation, sessionBefore: Walk["session"]): Promise<void> {
    const walk = this.#walk;
    const { signedUp, sentMail, wasRefused, works } = after.traffic;
    const wasOutside = sessionBefore !== "member";
    if (wasOutside && sentMail && walk.session !== "member") {
      walk.own.push({ open_mail: true });
      await walk.follow([{ open_mail: true }]);
    }
    if (wasOutside && (signedUp || walk.session !== sessionBefore)) {
      walk.entry = [
        ...walk.entry,
        ...walk.writes
          .splice(0)
          .filter((steps) => steps !== walk.own)
          .flat(),
        ...walk.own,
      ];
      if (walk.session === "none") {
        this.#retryAccountForms();
      }
    } else if (walk.session === "none" && sessionBefore === "member") {
      if (task.last === "signOut") {
        walk.entry = [...walk.entry, ...walk.writes.splice(0).flat(), ...walk.own];
      } else {
        // The app's server signed the person out, which can't be held back.
        await walk.recover();
      }
    } else if (wasOutside && wasRefused && task.rank === RANKS.accountForm && task.variant?.fills === "all") {
      this.#accountForms.push({ ...task, rank: RANKS.form });
    } else if (works.length > 0 && (task.variant || task.last)) {
      await walk.photograph(
        task.last === "delete"
          ? `Removed a record with "${task.name}"`
          : `Filled in a form and chose "${task.name}"`,
      );
    }
  }

  #notReached(): string[] {
    const walk = this.#walk;
    const patterns = [...this.#actor.routes].filter((pattern) => !pattern.includes("*"));
    const addressOf = (pattern: string) =>
      hasParameter(pattern) ? pattern : normalise(staticPath(pattern) ?? "/");
    const isReached = (route: string) => [...walk.reached].some((seen) => seen.endsWith(route));
    const pages = [...new Set(patterns.map(addressOf))].filter((route) => !isReached(route));
    const refused = [...this.#runner.accepted.values()].filter(
      ({ task, isAccepted }) => !isAccepted && !task.isAccountForm,
    );
    const left = [...this.#asMember.waiting, ...this.#asVisitor.waiting].filter(
      ({ rank, last }) => rank < RANKS.variant && !last,
    );
    return [
      ...walk.notReached,
      ...pages.map((route) =>
        hasParameter(route)
          ? `The page ${route} was not reached: no link led to one.`
          : `The page ${route} was not reached: it sends a new user elsewhere.`,
      ),
      ...refused.map(
        ({ task }) =>
          `What lies behind "${task.name}" on ${task.route} was not reached: it refused made-up values.`,
      ),
      ...(left.length > 0
        ? [
            `${left.length} controls were not tried, on ${[...new Set(left.map(({ route }) => route))].slice(0, 8).join(", ")}.`,
          ]
        : []),
    ];
  }
}

export function explore(
  tabs: Tabs,
  world: World,
  request: ExploreRequest & { routes: string[] },
): Promise<Exploration> {
  const actor = new Actor(new People(tabs, world), world, { patience: NO_PATIENCE, routes: request.routes });
  return new Explorer(actor, request).run();
}
