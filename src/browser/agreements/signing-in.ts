// Signing in gets a person as far as a reload does afterwards.
import { routeOf } from "../routes.ts";
import { WAIT } from "./addresses.ts";
import { type Agreement, buttonOf, formOf, openedMail, type Scene } from "./agreement.ts";
import { asksForPassword } from "./still-shown.ts";

/** The page that the sign-in led to, if the person was sent back from there. */
function leftPage({ before, after }: Scene, routes: string[]): string | undefined {
  const isBack = after.route === "/" || asksForPassword(after);
  return after.screen.effects.addresses?.find(
    (address) => isBack && ![before?.route, after.route].includes(routeOf(address, routes)),
  );
}

export const signInLetsIn: Agreement = {
  name: "sign-in lets in",
  isPersonal: true,
  ofSession: "only",
  subjects(scene, { routes }) {
    const { before, after } = scene;
    const { traffic, screen } = after;
    const isIn =
      traffic.session === "member" && !openedMail(scene) && !traffic.signedUp && screen.tone !== "error";
    const isStuck = after.route === before?.route && asksForPassword(after);
    return before && isIn && (isStuck || leftPage(scene, routes)) ? [before.route] : [];
  },
  async test(_, scene, probe, { routes, sight }) {
    const [name, places, left] = [buttonOf(scene), formOf(scene)?.places, leftPage(scene, routes)];
    const seen = await probe([left ? { goto: left } : { reload: true }]);
    const isOpen = seen && seen.findings.length === 0 && !asksForPassword(seen);
    if (left) {
      const message = `"${name}" signs the person in and leads to ${left}, which sends them back to ${scene.after.route}. Opened a moment later, it lets them in. ${WAIT}`;
      return isOpen && seen.route === routeOf(left, routes) ? { message, places } : undefined;
    }
    const ledOn = sight && !sight.asksForPassword;
    const when = isOpen ? "until a reload" : "though it led on before this change";
    const message = `"${name}" signs the person in, and the form stays ${when}. Lead on once there is a session.`;
    return isOpen || ledOn ? { message, places } : undefined;
  },
};
