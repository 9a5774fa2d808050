// A role's own page doesn't start to turn the role away, and signing in still leads there.
import { type Agreement, buttonOf, placesOf } from "./agreement.ts";
import { asksForPassword } from "./still-shown.ts";

export const roleStillAdmitted: Agreement = {
  name: "role is still let in",
  kind: "regression",
  subjects({ before, after }, { sight, refusal }) {
    const isRefused = after.route === refusal?.route && after.screen.heading === refusal.heading;
    return !before && sight && isRefused && !asksForPassword(after) ? [sight.route] : [];
  },
  test: async (route, { after }) => ({
    message: `Before this change ${route} let this role in. Now it ${after.route === route ? `shows "${after.screen.heading}"` : `sends them to ${after.route}`}, as it does for a member with no role. Let the role in again, or take away its link to the page too.`,
  }),
};

export const roleStillStartsAtHome: Agreement = {
  name: "role still starts on its page",
  kind: "regression",
  ofSession: "only",
  subjects({ after }, { sight, commonPages, routes }) {
    const isElsewhere = commonPages?.includes(after.route) && !asksForPassword(after);
    // Being led there and sent back is a fault of its own.
    const passedBy = after.screen.effects.addresses?.includes(sight?.route ?? "");
    return sight && routes.includes(sight.route) && isElsewhere && !passedBy ? [sight.route] : [];
  },
  test: async (route, scene) => ({
    message: `Before this change "${buttonOf(scene)}" led this role to its own page, ${route}. Now it leads to ${scene.after.route}, as it does a member. Wait for the role before choosing where to go.`,
    places: placesOf(scene),
  }),
};
