// A page doesn't start to let in someone whom it turned away.
import { offersIn } from "../explore/offers.ts";
import type { Agreement } from "./agreement.ts";

export const pageStillGuarded: Agreement = {
  name: "page is still guarded",
  kind: "regression",
  subjects({ before, after }, { sight, inside, routes }) {
    if (before || !sight || !inside || after.route !== inside.route) {
      return [];
    }
    // A page may turn people away in new words, and keep its heading.
    const offered = offersIn(after, routes).filter(({ key }) => inside.offers.includes(key));
    return after.screen.heading === inside.heading && offered.length > inside.offers.length / 2
      ? [after.route]
      : [];
  },
  test: async (route, _scene, _probe, { inside }) => ({
    message: `Before this change ${route} turned this person away. Now it shows them what it shows ${inside?.who}. Guard it again.`,
  }),
};
