// A request that fails, or a site that a check can't reach, excuses much. Not the loss of what worked in spite of it.
import type { Screen } from "../observations.ts";
import type { Traffic } from "../world.ts";
import type { AgreementFacts, Scene } from "./agreement.ts";

/** What went wrong around a move. */
export type Hindrances = {
  /** The other sites that the page had asked in vain, and whether the move itself asked one. */
  outside?: string[];
  askedOutside?: boolean;
  /** The signatures of its requests that can't work. */
  problems?: string[];
  /** It showed something that is marked up as an error, which a page's notice may always be. */
  alerted?: boolean;
};

export function hindrancesIn({ screen, traffic }: { screen: Screen; traffic?: Traffic }): Hindrances {
  const { needsOutside, outside, logs = [] } = screen;
  const problems = traffic?.problems.map(({ signature }) => signature) ?? [];
  return {
    outside: needsOutside ? outside : undefined,
    askedOutside:
      logs.some(({ level, text }) => level === "request" && text.includes(" was blocked")) || undefined,
    problems: problems.length > 0 ? problems : undefined,
    alerted: screen.tone === "error" || undefined,
  };
}

/** The scene without the hindrances that were there before the change. */
export function withNewExcusesOnly(scene: Scene, { spared = [], sight }: AgreementFacts): Scene {
  const { after } = scene;
  const { outside, askedOutside } = hindrancesIn(after);
  const needsOutside =
    outside !== undefined &&
    (outside.some((host) => !spared.includes(host)) || (!!askedOutside && !sight?.askedOutside));
  const isOld = ({ signature }: { signature: string }) => sight?.problems?.includes(signature);
  const problems = after.traffic.problems.filter((problem) => !isOld(problem));
  // Only an old fault explains a refusal that the change didn't bring.
  const wasRefused = after.traffic.wasRefused && (problems.length > 0 || !after.findings.some(isOld));
  return {
    ...scene,
    after: {
      ...after,
      screen: {
        ...after.screen,
        needsOutside,
        tone: !scene.before && sight?.alerted ? undefined : after.screen.tone,
      },
      traffic: { ...after.traffic, problems, wasRefused },
      findings: after.findings.filter((finding) => !isOld(finding)),
    },
  };
}
