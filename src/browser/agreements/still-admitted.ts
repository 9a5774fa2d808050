// A role's own page doesn't start to turn the role away.
import type { Agreement } from "./agreement.ts";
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
