// A check reaches no other site, which excuses much. It doesn't excuse the loss of what worked without that site.
import type { Screen } from "../observations.ts";
import type { AgreementFacts, Scene } from "./agreement.ts";

export const askedOutside = ({ logs = [] }: Partial<Screen>): boolean =>
  logs.some(({ level, text }) => level === "request" && text.includes(" was blocked"));

/** The scene, in which the page needs another site only if the change made it so. */
export function withNewNeedsOnly(scene: Scene, { spared = [], sight }: AgreementFacts): Scene {
  const { screen } = scene.after;
  const isNew = () =>
    screen.outside.some((host) => !spared.includes(host)) || (askedOutside(screen) && !sight?.askedOutside);
  return {
    ...scene,
    after: { ...scene.after, screen: { ...screen, needsOutside: screen.needsOutside && isNew() } },
  };
}
