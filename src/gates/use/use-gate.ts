import { type Gap, gapsOf } from "../../api/gaps.ts";
import { SEED } from "../../backend/scratch/scratch-backends.ts";
import { brokenValuesIn } from "../../browser/agreements/broken-values.ts";
import { keyLikeLines } from "../../browser/agreements/text-keys.ts";
import { NotJudged } from "../../browser/app-browser.ts";
import type { Graph } from "../../browser/explore/graph.ts";
import { newlyInDoubt } from "../../browser/explore/outcome.ts";
import type { Exploration, ExploreRequest } from "../../browser/explore/request.ts";
import { reopened } from "../../browser/explore/reuse.ts";
import type { Confirmed, Suspect } from "../../browser/findings.ts";
import type { Visit } from "../../browser/observations.ts";
import { callsToOwnMachine } from "../../browser/quiet-failures.ts";
import { RequestError } from "../../platform/errors.ts";
import type { App } from "../../preview/app.ts";
import type { FoundFault, Gate, GateContext, Verdict } from "../gate.ts";
import { visitFaults } from "../render.ts";
import type { Fault } from "../report.ts";
import { hasMigrations, missingPictures, usesAccounts } from "../world/app-source.ts";
import { dataFactsOf } from "../world/data-facts.ts";
import { faultOf, isOffline, onceEach, ownPlace } from "./finding-faults.ts";
import { lostLinks } from "./lost-links.ts";
import { lostTranslations } from "./lost-translations.ts";
import { pageFilesOf, usedBy } from "./page-files.ts";
import { touchedBy } from "./touched.ts";
import { triedAs } from "./tried-as.ts";
import { isUntried, untriedFaults } from "./untried.ts";
import { whatRan } from "./what-ran.ts";

/** Such an app is large from its first day, and what is wrong far from a change was so before. */
const MAX_UNTOUCHED_IN_IMPORTS = { unmapped: 20, mapped: 6 };
const ACCOUNT_WAS_MADE = "The app's own sign-up was not completed: an account was made for the check.";
const WAYS_IN: Record<Exploration["account"], string> = {
  "none needed": "",
  "own form": "Signed up through the app's own form.",
  made: "The app's own sign-up could not be completed, so an account was made for the check.",
  guest: "Went in as a guest.",
  impossible: "",
};

/** A migration or a seed that fails leaves no backend to use. */
async function backendFault(
  { tree }: App,
  { world }: GateContext,
): Promise<FoundFault<Confirmed> | undefined> {
  if (!hasMigrations(tree) && !tree.files.has(SEED)) {
    return undefined;
  }
  try {
    await world.scratch.query("select");
    return undefined;
  } catch (error) {
    if (error instanceof RequestError && /^(seed|history)_failed$/.test(error.code)) {
      return { file: error.code === "seed_failed" ? SEED : undefined, message: error.message };
    }
    throw error;
  }
}

/** Gives nothing if the render gate has seen all that there is: pages with nothing to use, and nothing odd. */
async function requestFor(
  app: App,
  { world, previews, signal, base, suspects }: GateContext,
  isSampled: boolean,
): Promise<ExploreRequest | undefined> {
  const { visits: rendered, carried } = await world.rendering();
  const visits = rendered.filter((visit) => visit.hasContent && visitFaults(visit).length === 0);
  const missing = missingPictures(app.tree);
  const isOdd = (visit: Visit) =>
    world.traffic.hasRefused ||
    [visit.loader, visit.loop, visit.complaint, visit.layoutFaults?.length].some(Boolean) ||
    visit.pictures.some(({ path }) => missing.includes(path)) ||
    keyLikeLines(visit).length > 0 ||
    brokenValuesIn({ screen: visit }).length + callsToOwnMachine(visit, visit.path).length > 0;
  const revisit = visits.filter(isOdd).map(({ path }) => path);
  const opened = new Set([...rendered, ...carried].map(({ path }) => path));
  const hasControls = ({ forms, controls }: Visit) =>
    forms.length > 0 || controls.some(({ href }) => !opened.has(href ?? ""));
  const hasAccounts = usesAccounts(app.tree);
  const since = await world.sinceEarlier();
  const hasGraph = since !== undefined && since.map.graph.moves.length > 0;
  if (
    !hasAccounts &&
    !hasGraph &&
    revisit.length === 0 &&
    !visits.some(hasControls) &&
    !hasMigrations(app.tree)
  ) {
    return undefined;
  }
  const { outline } = await previews.build(app, signal);
  const facts = world.isRehearsal ? undefined : await dataFactsOf(world);
  const isAfterHead = base !== undefined && !suspects;
  return {
    ...{ visits, revisit, hasAccounts, isAfterHead },
    facts: facts && { ...facts, changed: since?.reach.targets },
    broken: rendered.filter((visit) => visitFaults(visit).length > 0).map(({ path }) => path),
    touched: touchedBy(app.tree, base, outline),
    earlier: hasGraph ? reopened(since.map.graph, since.reach, facts?.links ?? {}, { isSampled }) : undefined,
    knownFaults: (isAfterHead && since?.map.faults.use?.flatMap(({ keys = [] }) => keys)) || [],
    maxUntouched:
      base && app.template.isImported
        ? MAX_UNTOUCHED_IN_IMPORTS[hasGraph && !since.reach.isWhole ? "mapped" : "unmapped"]
        : undefined,
  };
}

const keysIn = ({ moves }: Graph): string[] => [
  ...new Set(moves.flatMap(({ trace }) => trace?.faults ?? [])),
];

function warningOf(app: App, { finding, doubtsSeed }: Suspect): Fault[] {
  const { kind, route, message, places } = finding;
  const when = doubtsSeed
    ? "Among made-up rows, which the app may never store"
    : "Once, and not when the steps were taken again";
  return doubtsSeed || kind === "crash"
    ? [{ route, message: `${when}: ${message}`, ...ownPlace(app, places) }]
    : [];
}

/** A journey that passes on the form's page stands for values that the form takes. */
function turnedDownGaps({ turnedDown }: Exploration, { world }: GateContext): Gap[] {
  const shown = world.mapNotes.journeys.flatMap(({ hasPassed, routes }) => (hasPassed ? routes : []));
  const messages = turnedDown
    .filter(({ route }) => !shown.includes(route))
    .map(
      ({ name, route }) =>
        `What lies behind "${name}" on ${route} never ran: it now turns down what it took before. Check that someone can still get through, and show it in a journey.`,
    );
  return gapsOf("not_run", messages);
}

/** If the browser is lost for good, what it had found until then still counts. */
async function faultsSoFar(app: App, { world }: GateContext, error: unknown): Promise<Verdict<Confirmed>> {
  const isCertain = ({ finding }: Suspect) => finding.kind !== "regression" && !finding.request?.unlessWorks;
  const suspects = error instanceof NotJudged ? world.session.suspectsSoFar.filter(isCertain) : [];
  const { confirmed } = await world.inTurn(() => world.session.confirm(suspects));
  if (confirmed.length === 0) {
    throw error;
  }
  return {
    faults: confirmed.filter((finding) => !isOffline(finding)).map((finding) => faultOf(app, finding)),
    gaps: gapsOf("incomplete", ["The service's browser failed twice, so only part of the app was used."]),
  };
}

async function explore(
  app: App,
  context: GateContext<Confirmed>,
  isSampled = true,
): Promise<Verdict<Confirmed>> {
  const { world } = context;
  const request = await requestFor(app, context, isSampled);
  if (!request) {
    const {
      hasLostCode: _,
      untried,
      ...ran
    } = await whatRan(app, context, { graph: { moves: [] }, routes: [] });
    return {
      faults: untried ? await untriedFaults(app, context, untried) : [],
      note: "The pages have nothing to click or fill in.",
      triedAs: [{ kind: "visitor" }],
      ...ran,
    };
  }
  let found: Exploration;
  try {
    found = await world.inTurn(() => world.session.explore(request));
  } catch (error) {
    return faultsSoFar(app, context, error);
  }
  const { confirmed, undecided } = await world.inTurn(() => world.session.confirm(found.suspects));
  const { offline = [], real = [] } = Object.groupBy(confirmed, (one) =>
    isOffline(one) ? "offline" : "real",
  );
  const unconfirmed = found.suspects.filter(({ finding }) =>
    confirmed.every(({ signature }) => signature !== finding.signature),
  );
  const keys = keysIn(found.graph);
  const keysOf = ({ signature }: Confirmed) =>
    keys.filter((key) => key === signature || key.startsWith(`${signature} on `));
  const isStillThere = (key: string) => keys.includes(key) && request.knownFaults.includes(key);
  const remaining =
    (await world.sinceEarlier())?.map.faults.use?.filter((fault) => fault.keys?.some(isStillThere)) ?? [];

  const taken = found.graph.moves.filter(({ status }) => status === "done");
  const carried = found.graph.moves.filter(({ status, kind }) => status === "carried" && kind !== "page");
  const thingsTried = taken.filter(({ kind }) => kind !== "page").length;
  const { coverage, pages, gaps = [], hasLostCode, untried } = await whatRan(app, context, found);
  const isPartial = found.graph.moves.some(({ status, trace }) => status !== "done" && trace);
  if (hasLostCode && isSampled && isPartial && real.length === 0) {
    // It may take a move or a record that the sample left out.
    return explore(app, context, false);
  }
  const met = onceEach(real.map((finding) => ({ ...faultOf(app, finding), keys: keysOf(finding) })));
  const unmet = untried ? await untriedFaults(app, context, { ...untried, met: keys }) : [];
  const roles = request.facts?.roles ?? [];
  const notes = [
    WAYS_IN[found.account],
    roles.length > 0 && `Roles: ${roles.join(", ")}.`,
    `Pages opened: ${new Set(taken.map(({ trace }) => trace?.route)).size}. Things tried: ${thingsTried}.`,
    carried.length > 0 && `Tried before, and left alone by the change: ${carried.length}.`,
  ];
  return {
    ...{ coverage, pages, thingsTried, triedAs: triedAs(found.graph), pictures: found.pictures },
    faults: [
      ...met,
      ...unmet.filter(({ file, line }) => met.every((one) => one.file !== file || one.line !== line)),
      // An old crash that a move has met on another page is still one fault.
      ...remaining.filter(({ identity }) => met.every((one) => one.identity !== identity)),
    ],
    note: notes.filter(Boolean).join(" "),
    warnings: [
      ...unconfirmed.flatMap((suspect) => warningOf(app, suspect)),
      ...found.warnings.map(({ places, ...warning }) => ({ ...warning, ...ownPlace(app, places) })),
    ],
    gaps: [
      ...gaps,
      ...gapsOf("not_reached", found.account === "made" ? [ACCOUNT_WAS_MADE] : []),
      ...gapsOf("not_reached", world.population.problems),
      ...found.gaps,
      ...turnedDownGaps(found, context),
      ...gapsOf("not_run", newlyInDoubt({ unconfirmed, undecided }, found.graph, request.earlier)),
      ...gapsOf(
        "not_reached",
        offline.map(({ route }) => `Part of ${route} was not reached: it needs an outside site.`),
      ),
    ],
  };
}

/** The steps that showed each fault usually show it at head too. If a label changed, only exploring can tell. */
async function faultsAtHead(
  app: App,
  context: GateContext<Confirmed>,
  suspects: FoundFault<Confirmed>[],
): Promise<Verdict<Confirmed>> {
  const { world } = context;
  const again = suspects.flatMap(({ evidence }) => evidence?.again ?? []);
  const { confirmed, hidden, undecided, isUnsure } = await world.inTurn(() => world.session.confirm(again));
  // These steps may make too few records to fill a list in any version, and only head can tell.
  const isUntold = ({ signature, again: suspect }: Confirmed) =>
    undecided.includes(signature) && suspect?.trial?.needs !== undefined;
  const faults = confirmed.map((finding) => faultOf(app, finding));
  // Head's own map has what exploring it would find.
  const isMapped = (await world.sinceEarlier())?.map.treeId === app.tree.id;
  const explored = isUnsure && !isMapped ? await explore(app, context) : { faults: [] };
  const routes = (await world.sinceEarlier())?.map.routes ?? [];
  const untried = suspects.some(isUntried) ? await untriedFaults(app, context, { routes }) : [];
  return {
    faults: [...faults, ...("faults" in explored ? explored.faults : []), ...untried],
    hidden: suspects.filter(
      ({ evidence }) => evidence && (hidden.includes(evidence.signature) || isUntold(evidence)),
    ),
  };
}

async function lostFromSource(
  app: App,
  { base, previews, signal }: GateContext,
): Promise<FoundFault<never>[]> {
  if (!base) {
    return [];
  }
  const { symbols } = (await previews.build(app, signal)).outline;
  // A framework that routes by files uses layouts that nothing imports.
  const pages = pageFilesOf(app, symbols).filter(({ isFileRoute }) => !isFileRoute);
  const used = new Set(usedBy(app, pages, symbols).map(({ file }) => file));
  return [...lostTranslations(app.tree, base), ...lostLinks(app.tree, base, pages, [...used])];
}

/** The app works when each kind of person uses it, on an empty database and on a full one. */
export const useGate: Gate<Confirmed> = {
  name: "use",
  async check(app, context) {
    const { world, suspects } = context;
    const obstacle = await world.obstacle();
    if (obstacle) {
      return suspects ? { faults: [], hidden: suspects } : { skipped: obstacle };
    }
    const broken = await backendFault(app, context);
    if (broken) {
      return { faults: [broken], gaps: gapsOf("incomplete", [`The app was not used: ${broken.message}`]) };
    }
    if (suspects) {
      return faultsAtHead(app, context, suspects);
    }
    const verdict = await explore(app, context);
    return "faults" in verdict
      ? { ...verdict, faults: [...verdict.faults, ...(await lostFromSource(app, context))] }
      : verdict;
  },
};
