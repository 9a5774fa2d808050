import { gapsOf } from "../../api/gaps.ts";
import { SEED } from "../../backend/scratch/scratch-backends.ts";
import type { Exploration, ExploreRequest } from "../../browser/explore/explore.ts";
import type { Confirmed } from "../../browser/findings.ts";
import type { Visit } from "../../browser/observations.ts";
import { RequestError } from "../../platform/errors.ts";
import type { App } from "../../preview/app.ts";
import type { FoundFault, Gate, GateContext, Verdict } from "../gate.ts";
import { visitFaults } from "../render.ts";
import { usesAccounts } from "../world/app-source.ts";
import { faultOf, isOffline, ownPlace } from "./finding-faults.ts";
import { touchedBy } from "./touched.ts";

/** Such an app is large from its first day, and what is wrong far from a change was nearly always so before. */
const MAX_UNTOUCHED_IN_IMPORTS = 20;
const ACCOUNT_WAS_MADE = "The app's own sign-up was not completed: an account was made for the check.";
const WAYS_IN: Record<Exploration["account"], string> = {
  "none needed": "",
  "own form": "Signed up through the app's own form. ",
  made: "The app's own sign-up could not be completed, so an account was made for the check. ",
  guest: "Went in as a guest. ",
  impossible: "",
};

/** A migration or a seed that fails leaves no backend to use. */
async function backendFault(
  { tree }: App,
  { world }: GateContext,
): Promise<FoundFault<Confirmed> | undefined> {
  if (![...tree.files.keys()].some((path) => /^supabase\/(migrations\/|seed\.sql$)/.test(path))) {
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
  { world, previews, signal, base }: GateContext,
): Promise<ExploreRequest | undefined> {
  const rendered = (await world.rendering()).visits;
  const visits = rendered.filter((visit) => visit.hasContent && visitFaults(visit).length === 0);
  const isOdd = ({ loader, loop, overflow }: Visit) => world.traffic.hasRefused || loader || loop || overflow;
  const revisit = visits.filter(isOdd).map(({ path }) => path);
  const opened = new Set(rendered.map(({ path }) => path));
  const hasControls = ({ forms, controls }: Visit) =>
    forms.length > 0 || controls.some(({ href }) => !opened.has(href ?? ""));
  const hasAccounts = usesAccounts(app.tree);
  if (!hasAccounts && revisit.length === 0 && !visits.some(hasControls)) {
    return undefined;
  }
  const { outline } = await previews.build(app, signal);
  const broken = rendered.filter((visit) => visitFaults(visit).length > 0).map(({ path }) => path);
  const maxUntouched = base && app.template.isImported ? MAX_UNTOUCHED_IN_IMPORTS : undefined;
  return { visits, revisit, broken, hasAccounts, touched: touchedBy(app.tree, base, outline), maxUntouched };
}

async function explore(app: App, context: GateContext<Confirmed>): Promise<Verdict<Confirmed>> {
  const { world } = context;
  const request = await requestFor(app, context);
  if (!request) {
    return { faults: [], note: "The pages have nothing to click or fill in." };
  }
  const found = await world.inTurn(() => world.session.explore(request));
  const { offline = [], real = [] } = Object.groupBy(found.findings, (one) =>
    isOffline(one) ? "offline" : "real",
  );
  return {
    faults: real.map((finding) => faultOf(app, finding)),
    note: `${WAYS_IN[found.account]}Pages opened: ${found.pages}. Things tried: ${found.tasks}.`,
    warnings: found.warnings.map(({ places, ...warning }) => ({ ...warning, ...ownPlace(app, places) })),
    gaps: [
      ...gapsOf("not_reached", found.account === "made" ? [ACCOUNT_WAS_MADE] : []),
      ...found.gaps,
      ...gapsOf(
        "not_reached",
        offline.map(({ route }) => `Part of ${route} was not reached: it needs an outside site.`),
      ),
    ],
    pictures: found.pictures,
  };
}

/** The steps that showed each fault usually show it at head too. If a label changed, only exploring can tell. */
async function faultsAtHead(
  app: App,
  context: GateContext<Confirmed>,
  suspects: Confirmed[],
): Promise<Verdict<Confirmed>> {
  const { world } = context;
  const { confirmed, isUnsure } = await world.inTurn(() => world.session.confirm(suspects));
  const faults = confirmed.map((finding) => faultOf(app, finding));
  const explored = isUnsure ? await explore(app, context) : { faults: [] };
  return { faults: [...faults, ...("faults" in explored ? explored.faults : [])] };
}

/** The app works when it is used: signed up, clicked through, filled in and reloaded. */
export const useGate: Gate<Confirmed> = {
  name: "use",
  async check(app, context) {
    const obstacle = await context.world.obstacle();
    if (obstacle) {
      return { skipped: obstacle };
    }
    const broken = await backendFault(app, context);
    if (broken) {
      return { faults: [broken], gaps: gapsOf("incomplete", [`The app was not used: ${broken.message}`]) };
    }
    const suspects = context.suspects?.flatMap(({ evidence }) => evidence ?? []);
    return suspects ? faultsAtHead(app, context, suspects) : explore(app, context);
  },
};
