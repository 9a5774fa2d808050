import type { Observation } from "../actor.ts";
import { normalise } from "../routes.ts";
import { type Agreement, buttonOf } from "./agreement.ts";

const pathOf = ({ screen }: Observation): string => normalise(screen.address).replace(/#(?!\/).*|\?.*/, "");

/** Such a page often repeats its address. */
const wordsOf = (seen: Observation): string => seen.screen.text.join("\n").replaceAll(pathOf(seen), "");

/** An app's own link doesn't end on its catch-all route. */
export const linkHasAPage: Agreement = {
  name: "link has a page",
  subjects({ before, after }, { routes }) {
    const { route, screen } = after;
    const isUnknown =
      route !== "/" && routes.some((pattern) => pattern.endsWith("*")) && !routes.includes(route);
    const hasOwnForm = screen.forms.some(({ isFraming }) => !isFraming);
    return before && route !== before.route && isUnknown && screen.matched && !hasOwnForm ? [route] : [];
  },
  async test(_, scene, probe) {
    const { before, after } = scene;
    const nowhere = await probe([{ goto: `${pathOf(after).replace(/\/[^/]*$/, "")}/no-such-page` }]);
    // The catch-all route may draw pages of its own from the address, or stand for the front page.
    const isSame =
      nowhere && pathOf(nowhere).endsWith("/no-such-page") && wordsOf(nowhere) === wordsOf(after);
    const others = isSame ? [await probe([{ goto: "/no-such/page" }]), await probe([{ goto: "/" }])] : [];
    const [unknown, front] = others.map((seen) => seen && wordsOf(seen));
    if (unknown !== wordsOf(after) || front === unknown) {
      return undefined;
    }
    const name = buttonOf(scene);
    return {
      message: `"${name}" leads to ${after.route}, which only the catch-all route matches. Add the page, or fix the link.`,
      places: before?.screen.controls.find(({ href }) => href === after.screen.address)?.places,
    };
  },
};
