// Uses an app as its people would, one after another: a visitor finds the way in, a member uses everything on an empty
// database and then on a full one, each role does what only it can, and a second member meets what they all left.
import { type Gap, gapsOf } from "../../api/gaps.ts";
import { type Step, sampleAddress } from "../../api/journeys.ts";
import type { Player } from "../actor.ts";
import { lostAnchors } from "../agreements/still-shown.ts";
import type { Suspect } from "../findings.ts";
import { hasParameter, normalise, routeOf, staticPath } from "../routes.ts";
import { firstRunSteps } from "./first-run.ts";
import {
  ARRIVAL,
  addMove,
  type Draft,
  distinct,
  type Graph,
  type Links,
  MEMBER,
  type Move,
  RANKS,
  ROLE_PREFIX,
  SECOND_MEMBER,
  VISITOR,
} from "./graph.ts";
import { Mover } from "./mover.ts";
import { Notes } from "./notes.ts";
import { newlyStopped, newlyTurnedDown, notReachedIn, standing } from "./outcome.ts";
import type { Exploration, ExploreRequest } from "./request.ts";
import { settled } from "./reuse.ts";
import { firstWrites, pagesReading, resets, retries, secondLooks, signIns } from "./rounds.ts";
import { type Person, Turns } from "./turns.ts";
import { Walk } from "./walk.ts";

/** In moves other than opening a page. They are never times, so that a busy machine gets as far as an idle one. */
const BUDGETS = {
  wayIn: 40,
  signInPage: 20,
  signIn: 18,
  member: 160,
  seeded: 40,
  secondLooks: 24,
  role: 160,
  onlooker: 20,
  closing: 30,
  goingBack: 20,
};
const MAX_PAGES = 40;
/** A project needs a client, and a task needs a project. */
const MAX_REVISITS = 3;

const LATER_VISITOR = "visitor, later";

class Explorer {
  readonly #player: Player;
  readonly #request: ExploreRequest;
  readonly #graph: Graph;
  readonly #notes: Notes;
  readonly #walk: Walk;
  readonly #mover: Mover;
  readonly #turns: Turns;
  readonly #links: Links;
  readonly #gaps: Gap[] = [];
  #isSeeded = false;

  constructor(player: Player, request: ExploreRequest, onSuspect: (suspect: Suspect) => unknown) {
    const { earlier, facts, touched, knownFaults } = request;
    this.#player = player;
    this.#request = request;
    this.#graph = structuredClone(earlier ?? { moves: [] });
    this.#links = facts?.links ?? {};
    this.#notes = new Notes(knownFaults, onSuspect);
    this.#walk = new Walk(player, this.#notes, this.#links);
    const atHead = request.isAfterHead ? this.#graph.moves : [];
    this.#walk.metAtHead = new Set(atHead.flatMap(({ trace }) => trace?.faults ?? []));
    const parts = { player, walk: this.#walk, notes: this.#notes, graph: this.#graph };
    const spared = distinct(this.#graph.moves.flatMap(({ trace }) => trace?.sight.outside ?? []));
    this.#mover = new Mover({
      ...parts,
      touched,
      facts: facts && { ...facts, spared, keepsMarkup: touched.keepsMarkup },
      guessedRoutes: new Set(player.routes),
    });
    this.#turns = new Turns({ ...parts, mover: this.#mover, request });
  }

  async run(): Promise<Exploration> {
    const { hasAccounts, facts, maxUntouched, earlier } = this.#request;
    await this.#walk.restart();
    await this.#arrive();
    const account = hasAccounts ? await this.#getIn() : "none needed";
    const isIn = this.#walk.session !== "none" && account !== "none needed";
    this.#turns.untouchedLeft = maxUntouched ?? Number.POSITIVE_INFINITY;
    await this.#useAsOwner(isIn ? MEMBER : VISITOR);
    if (isIn) {
      for (const role of facts?.roles ?? []) {
        await this.#useWithRole(role);
      }
      await this.#lookOn();
      await this.#finishAsVisitor();
      await this.#forgetPassword();
    }
    await this.#turns.goBack(BUDGETS.goingBack);
    await this.#walk.takeCode();

    const graph = settled(this.#graph);
    const { suspects, warnings, pictures } = this.#notes;
    return {
      ...{ account, graph, warnings, pictures },
      suspects: standing(suspects, { graph, earlier, works: this.#walk.works }),
      gaps: [
        ...this.#gaps,
        ...gapsOf("not_run", newlyStopped(suspects, graph, earlier)),
        ...gapsOf("not_reached", notReachedIn(graph)),
      ],
      turnedDown: newlyTurnedDown(graph, earlier),
      routes: [...this.#player.routes],
    };
  }

  /** Starts from what the render gate saw, which saves loading those pages again. */
  async #arrive(): Promise<void> {
    const { visits, revisit } = this.#request;
    const { routes } = this.#player;
    for (const pattern of visits.flatMap((visit) => visit.routes.map((route) => visit.base + route))) {
      routes.add(pattern);
    }
    for (const visit of visits) {
      const move = this.#addPage(VISITOR, visit.path);
      const route = routeOf(visit.address, routes);
      const before = move.isTouched ? move.trace : undefined;
      if (
        before &&
        (before.route !== route || lostAnchors({ screen: visit, route }, before.sight).length > 0)
      ) {
        // It is opened again, to be held against what it was before.
        move.status = "waiting";
        continue;
      }
      this.#mover.adopt(move, visit, route);
      move.status = revisit.includes(visit.path) ? "waiting" : "done";
    }
    await this.#turns.work(this.#visitor(0), ({ kind }) => kind === "page");
  }

  async #getIn(): Promise<Exploration["account"]> {
    const walk = this.#walk;
    const isIn = () => walk.session === "member";
    const mayHelp = ({ last, rank, isAccountForm }: Move) =>
      !last && !isIn() && (rank !== RANKS.variant || isAccountForm === true);
    const isOnSignInPage = ({ route }: Move) =>
      this.#graph.moves.some((move) => move.isAccountForm && move.route === route);
    await this.#turns.work(this.#visitor(BUDGETS.wayIn), mayHelp);
    // Large public pages can use up that budget before the way in gets its turn.
    await this.#turns.work(
      this.#visitor(BUDGETS.signInPage),
      (move) => mayHelp(move) && isOnSignInPage(move),
    );
    if (isIn()) {
      await this.#photograph("Signed up through the app's own form");
      return "own form";
    }
    await this.#turns.work(this.#visitor(1), ({ last }) => last === "guest");
    if (walk.session === "guest") {
      return "guest";
    }
    await walk.restart();
    const problem = await walk.become({ as: "ann" }, firstRunSteps(this.#graph, MEMBER));
    if (problem) {
      this.#gaps.push({ kind: "incomplete", message: `Nothing behind the sign-in was tried. ${problem}` });
    }
    return problem ? "impossible" : "made";
  }

  /** The first person has the app to themselves, and then shares it with made-up others. */
  async #useAsOwner(who: string): Promise<void> {
    const walk = this.#walk;
    const person = { ...this.#visitor(BUDGETS.member), who, caption: who === MEMBER ? ", signed in" : "" };
    const landing = walk.here && who === MEMBER && !hasParameter(walk.here.route) ? [walk.here.route] : [];
    await this.#useAll(person, () => [...this.#staticPaths(), ...landing]);

    const seeded = this.#request.facts?.seeded ?? [];
    const amongOthers = {
      ...person,
      caption: ", among others' rows",
      budget: { left: BUDGETS.seeded },
      arrive: () => this.#seed(),
    };
    await this.#goRound(
      amongOthers,
      `${who}, seeded`,
      () => pagesReading(this.#graph, who, seeded, this.#links),
      seeded,
    );

    await this.#close(person);
    await this.#turns.work({ ...person, budget: { left: 1 } }, ({ last }) => last === "signOut");
  }

  async #useWithRole(role: string): Promise<void> {
    const as = role.replace(/^visitor/i, "a $&").slice(0, 40);
    const person = this.#newcomer(ROLE_PREFIX + role, { as, role }, BUDGETS.role);
    await this.#useAll(person, () => this.#staticPaths());
    await this.#close(person);
    await this.#signInAs(person.who, { as, role });
  }

  /** A role's account is made signed in, and its holder comes back through the app's own forms. */
  async #signInAs(who: string, account: Extract<Step, { as: string }>): Promise<void> {
    const comingBack = [{ as: "visitor 3" }, ...firstRunSteps(this.#graph, VISITOR)];
    const arrive = async () => !(await this.#walk.become(account, comingBack));
    const person = { ...this.#visitor(BUDGETS.signIn), who, arrive };
    await this.#tryAgain(person, `${who}, signing in`, signIns(this.#graph, sampleAddress(account.as)));
  }

  /** A round of nothing but these further tries of known forms. */
  #tryAgain(person: Person, round: string, drafts: Draft[]): Promise<void> {
    this.#turns.rounds.push(round);
    for (const draft of drafts) {
      addMove(this.#graph, { ...draft, who: person.who, round, attempt: round });
    }
    return this.#turns.work(person, ({ attempt }) => attempt === round);
  }

  /** A second member and a visitor open the pages on which they may meet the others' rows. */
  async #lookOn(): Promise<void> {
    const { shared = [], numbered = [] } = this.#request.facts ?? {};
    const pagesOf = (who: string) => () =>
      pagesReading(this.#graph, who, [...shared, ...numbered], this.#links);
    await this.#goRound(
      this.#newcomer(SECOND_MEMBER, { as: "ben" }, BUDGETS.onlooker),
      SECOND_MEMBER,
      pagesOf(MEMBER),
    );

    const visitor = this.#newcomer(VISITOR, { as: "visitor 2" }, BUDGETS.onlooker);
    this.#turns.rounds.push(LATER_VISITOR);
    this.#turns.retrySignIn(({ status }) => status === "done");
    await this.#tour(visitor, pagesOf(VISITOR));
    const isNew = ({ round, last }: Move) =>
      round === LATER_VISITOR && !last && this.#walk.session === "none";
    if (this.#turns.next(visitor, ({ round }) => round === LATER_VISITOR) && (await visitor.arrive())) {
      await this.#turns.work(visitor, (move) => isNew(move) && !move.isAccountForm);
      await this.#turns.work(visitor, isNew);
    }
  }

  /** The other ways to sign up, and what a visitor can do that wasn't tried on the way in. */
  async #finishAsVisitor(): Promise<void> {
    const walk = this.#walk;
    this.#turns.rounds.push(ARRIVAL);
    for (let left = BUDGETS.closing, isFresh = false; left > 0; left -= 1) {
      const move = this.#turns.next(this.#visitor(1), ({ round }) => round === ARRIVAL);
      if (!move) {
        return;
      }
      if (walk.session !== "none" || (move.isAccountForm && !isFresh)) {
        await walk.restart();
        await walk.enter(firstRunSteps(this.#graph, VISITOR));
        isFresh = true;
      }
      await this.#turns.work(this.#visitor(1), (next) => next === move);
      if (walk.session === "member" && walk.here?.traffic.signedUp) {
        // Someone who left the optional fields empty, or signed up as another kind of user.
        const who = `member after ${move.id}`;
        this.#turns.rounds.push(who);
        await this.#tour({ ...this.#visitor(0), who }, () => this.#staticPaths(), move.id);
        this.#graph.moves = this.#graph.moves.filter((other) => other.who !== who || other.kind === "page");
        this.#turns.rounds.push(ARRIVAL);
      }
    }
  }

  /** Someone with an account comes back without their password. */
  async #forgetPassword(): Promise<void> {
    const comingBack = [{ as: "visitor 2" }, ...firstRunSteps(this.#graph, VISITOR)];
    const arrive = async () => {
      await this.#walk.restart();
      return !(await this.#walk.become({ as: "ann" }, comingBack));
    };
    await this.#tryAgain({ ...this.#visitor(1), arrive }, "forgetting the password", resets(this.#graph));
  }

  #visitor(budget: number): Person {
    return { who: VISITOR, caption: "", budget: { left: budget }, arrive: async () => true };
  }

  /** Someone who comes to an app that is in use, and gets past its first-run pages as the member did. */
  #newcomer(who: string, step: Extract<Step, { as: string }>, budget: number): Person {
    let arrival: Promise<boolean> | undefined;
    let holders = 0;
    const arrive = async () => {
      await this.#seed();
      holders += 1;
      // A nickname may have to be unique.
      const suffix = String.fromCharCode(97 + (this.#turns.rounds.length % 26)).repeat(holders);
      const firstRun = firstRunSteps(this.#graph, who).map(
        (one): Step => JSON.parse(JSON.stringify(one).replace(/sample\d+/g, `$&${suffix}`)),
      );
      const problem = await this.#walk.become(
        { ...step, as: holders > 1 ? `${holders} ${step.as}`.slice(0, 40) : step.as },
        firstRun,
      );
      this.#gaps.push(
        ...gapsOf("not_reached", problem ? [`The app was not used as ${step.role ?? who}. ${problem}`] : []),
      );
      return !problem;
    };
    const caption = `, as ${step.role ?? `a ${who}`}`;
    const relieve = step.role ? arrive : undefined;
    return { who, caption, budget: { left: budget }, arrive: () => (arrival ??= arrive()), relieve };
  }

  async #seed(): Promise<true> {
    if (!this.#isSeeded && this.#request.facts?.seeded.length) {
      this.#isSeeded = true;
      await this.#walk.seed();
    }
    return true;
  }

  #staticPaths(): string[] {
    return ["/", ...this.#player.routes].flatMap((pattern) => staticPath(pattern) ?? []).map(normalise);
  }

  /** Every page, and again those that show other things once there are records. */
  async #useAll(person: Person, paths: () => string[]): Promise<void> {
    const { who } = person;
    await this.#goRound(person, who, paths);
    const rounds = [[ARRIVAL, who]];
    for (let count = 1; count <= MAX_REVISITS; count += 1) {
      const written = firstWrites(this.#graph, who, rounds.at(-1) ?? [], rounds.slice(0, -1).flat());
      const round = `${who}, again ${count}`;
      rounds.push([round]);
      await this.#goRound(
        { ...person, caption: "" },
        round,
        () => pagesReading(this.#graph, who, written, this.#links),
        written,
      );
    }
  }

  /** `written` is what has gained rows since the round before. */
  async #goRound(
    person: Person,
    round: string,
    paths: () => string[],
    written: string[] = [],
  ): Promise<void> {
    this.#turns.rounds.push(round);
    const { who } = person;
    const areSeeded = written === this.#request.facts?.seeded;
    const looks = secondLooks(this.#graph, { who, round, written, areSeeded }, this.#links);
    for (const draft of [...retries(this.#graph, who, round, written), ...looks]) {
      addMove(this.#graph, draft);
    }
    await this.#tour(person, paths);
    await this.#turns.work(
      { ...person, budget: { left: BUDGETS.secondLooks } },
      ({ kind, attempt, trace }) => kind === "control" && attempt === round && !trace,
    );
    await this.#turns.work(person, ({ last }) => !last);
  }

  /** Opening one page may make the routes of others known. */
  async #tour(person: Person, paths: () => string[], from?: number): Promise<void> {
    for (let count = -1; count < this.#player.routes.size; ) {
      count = this.#player.routes.size;
      for (const path of [...new Set(paths())].slice(0, MAX_PAGES)) {
        this.#addPage(person.who, path, from);
      }
      await this.#turns.work(person, ({ kind }) => kind === "page");
    }
  }

  #addPage(who: string, path: string, from?: number): Move {
    const isTouched = path !== "/" && this.#request.touched.text.includes(path.slice(1));
    const page = { kind: "page", key: path, name: path, route: path, rank: RANKS.page } as const;
    return addMove(this.#graph, { ...page, who, round: this.#turns.round, from, files: [], isTouched });
  }

  /** What was held back, apart from signing out. */
  #close(person: Person): Promise<void> {
    return this.#turns.work(
      { ...person, budget: { left: BUDGETS.closing } },
      ({ last }) => last !== "signOut" && last !== undefined,
    );
  }

  async #photograph(caption: string): Promise<void> {
    if (!this.#walk.isBroken) {
      await this.#notes.photograph(this.#player, caption, { screen: this.#walk.here?.screen });
    }
  }
}

/** `onSuspect` hears of each suspect as it is noted. */
export function explore(
  player: Player,
  request: ExploreRequest,
  onSuspect: (suspect: Suspect) => unknown = () => {},
): Promise<Exploration> {
  return new Explorer(player, request, onSuspect).run();
}
