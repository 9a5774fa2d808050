// Plays steps that an agent wrote: a journey, or those of a tool call.
import { isInPage, type Step } from "../api/journeys.ts";
import { Actor } from "./actor.ts";
import type { Confirmed, Finding } from "./findings.ts";
import type { PageLog, Screen, Viewport } from "./observations.ts";
import { People } from "./people.ts";
import type { Tabs } from "./tab-supply.ts";
import type { RequestProblem, World } from "./world.ts";

const PATIENCE = { milliseconds: 15_000, frames: 90 };
const MAX_OUTLINE = 8000;

/** `index` is that of the step which couldn't be done. */
export type Failure = { index: number; problem: string };
type Played = {
  failure?: Failure;
  findings: Confirmed[];
  problems: RequestProblem[];
  logs: PageLog[];
  screen: Screen;
  routes: string[];
  /** What it read and wrote in the backend. */
  targets: string[];
};

/** `files` are those whose code ran. */
export type Replayed = Omit<Played, "logs" | "screen"> & { files: string[]; image?: Uint8Array };
export type LookRequest = { steps: Step[]; viewport?: Viewport; image?: "screen" | "page" };
export type Look = Omit<Played, "findings"> & { outline: string; image?: Uint8Array };

async function play(actor: Actor, steps: Step[]): Promise<Played> {
  const seen: Omit<Played, "screen"> = { findings: [], problems: [], logs: [], routes: [], targets: [] };
  let hasActed = false;

  async function observe(done: number): Promise<Screen> {
    const { screen, traffic, findings, route } = await actor.observe();
    const isNew = ({ signature }: Finding) => seen.findings.every((known) => known.signature !== signature);
    seen.findings.push(
      ...findings.filter(isNew).map((finding) => ({ ...finding, steps: steps.slice(0, done) })),
    );
    seen.problems.push(...traffic.problems);
    seen.routes.push(route);
    seen.targets.push(...traffic.reads, ...traffic.writes);
    seen.logs.push(...screen.logs);
    hasActed = false;
    return screen;
  }

  for (const [index, step] of steps.entries()) {
    // A message may show for only a moment, so `see` looks before the page's clock moves on.
    if (hasActed && !("see" in step) && !("fill" in step && "fill" in (steps[index - 1] ?? {}))) {
      await observe(index);
    }
    const { problem } = await actor.act(step);
    hasActed ||= isInPage(step) && !("not_see" in step);
    if (problem) {
      return { ...seen, failure: { index, problem }, screen: await observe(index + 1) };
    }
  }
  return { ...seen, screen: await observe(steps.length) };
}

/** Each journey starts from a fresh state. What goes wrong counts only if it does so twice. */
export async function replay(
  tabs: Tabs,
  world: World,
  journeys: Step[][],
  routes: string[],
): Promise<Replayed[]> {
  const actor = new Actor(new People(tabs, world), world, { patience: PATIENCE, routes });
  const afresh = (steps: Step[]) => actor.restart().then(() => play(actor, steps));
  const results: Replayed[] = [];
  for (const steps of journeys) {
    const first = await afresh(steps);
    const second = first.failure || first.findings.length > 0 ? await afresh(steps) : first;
    results.push({
      failure: first.failure && second.failure,
      findings: second.findings.filter(({ signature }) =>
        first.findings.some((one) => one.signature === signature),
      ),
      problems: second.problems,
      routes: [...new Set(second.routes)],
      targets: [...new Set(second.targets)],
      files: Object.keys(await actor.codeRun()),
      image: await actor.tab?.screenshot(),
    });
  }
  return results;
}

export async function look(tabs: Tabs, world: World, { steps, viewport, image }: LookRequest): Promise<Look> {
  const actor = new Actor(new People(tabs, world, { viewport }), world, { patience: PATIENCE, routes: [] });
  const { findings: _, ...played } = await play(actor, steps);
  const { tab } = actor;
  if (image) {
    await tab?.whileAlive(tab.page.waitForLoadState("load", { timeout: 0 }));
  }
  const outline = (await tab?.whileAlive(tab.page.locator(":root").ariaSnapshot({ timeout: 0 }))) ?? "";
  return {
    ...played,
    outline: outline.length > MAX_OUTLINE ? `${outline.slice(0, MAX_OUTLINE)}\n(cut)` : outline,
    image: image && (await tab?.screenshot({ fullPage: image === "page" })),
  };
}
