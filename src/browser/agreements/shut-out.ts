// A save doesn't start to shut its maker out of the app, as closing an account or leaving a team does on purpose.
import type { Observation } from "../actor.ts";
import { offersIn } from "../explore/offers.ts";
import { type Agreement, buttonOf, fillsIn, marksIn, moveOf } from "./agreement.ts";

const lookOf = ({ screen: { heading, controls, forms } }: Observation): string =>
  JSON.stringify([
    heading,
    ...[controls, ...forms.map(({ fields }) => fields)].flat().map(({ name }) => name),
  ]);

export const saveKeepsAccess: Agreement = {
  name: "the app stays open",
  kind: "regression",
  isPersonal: true,
  subjects(scene, { openPages = [] }) {
    // Each way of filling in a form must be undone in its turn.
    const entries = fillsIn(scene.steps).map((step) => (marksIn(step.with).length > 0 ? "…" : step.with));
    return openPages.length > 0 ? [[moveOf(scene), ...entries].join(" ")] : [];
  },
  async test(_subject, scene, probe, { openPages = [], routes, keptAccess }) {
    const walls: Observation[] = [];
    for (const { path, offers } of openPages) {
      const seen = await probe([{ goto: path }], { isTelling: true });
      const kept = seen && offersIn(seen, routes).filter(({ key }) => offers.includes(key));
      if (!seen || !kept || kept.length >= offers.length / 2) {
        return undefined;
      }
      walls.push(seen);
    }
    // Another language or workspace changes the pages too, and each in its own way.
    if (new Set(walls.map(lookOf)).size > 1) {
      return undefined;
    }
    const { heading, text } = (walls[0] as Observation).screen;
    const what = `After "${buttonOf(scene)}", ${openPages.map(({ path }) => path).join(" and ")} show only "${heading || text[0]}".`;
    return keptAccess
      ? {
          message: `${what} Before this change they stayed open. Check what it now saves, and what those pages ask of it.`,
        }
      : { message: `${what} It was undone, so that the rest could be tried.`, isWarning: true };
  },
};
