// A page is the same whether a link led to it, or its address was opened.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { clickOn } from "../explore/forms.ts";
import type { Control } from "../observations.ts";
import { hasParameter, routeOf } from "../routes.ts";
import { type Agreement, type Scene, textOf } from "./agreement.ts";
import { asksForPassword } from "./still-shown.ts";

export const WAIT = "Decide only once the session and the person's role have loaded.";

const withoutAnchor = (address: string): string => address.replace(/#(?!\/).*/, "");

const pathOpenedIn = ({ before, steps: [first] }: Scene): string | undefined =>
  !before && first && "goto" in first ? first.goto : undefined;

const linkTo = (path: string, { screen }: Observation) => screen.controls.find(({ href }) => href === path);

/** A guard that decides too early turns away, on a reload, the very person whom it lets in by a link. */
export const pageSurvivesReload: Agreement = {
  name: "page survives a reload",
  isPersonal: true,
  subjects(scene, { routes, landing }) {
    const [path, { after }] = [pathOpenedIn(scene), scene];
    if (!path || !routes.includes(path) || after.route === path || after.screen.needsOutside) {
      return [];
    }
    return (path === landing && asksForPassword(after)) || linkTo(path, after) ? [path] : [];
  },
  async test(path, { after }, probe, { landing }) {
    if (path === landing && asksForPassword(after)) {
      return {
        message: `Signing in leads to ${path}, and a reload there ends at the sign-in on ${after.route}, though the person is still signed in. ${WAIT}`,
      };
    }
    const link = linkTo(path, after) as Control;
    const led = await probe([clickOn(link) as Step]);
    if (led?.route !== path || led.findings.length > 0 || led.screen.hasState) {
      return undefined;
    }
    const reloaded = await probe([{ reload: true }]);
    return reloaded && reloaded.route !== path
      ? {
          message: `"${link.name}" opens ${path}, and a reload there sends the same person to ${reloaded.route}. ${WAIT}`,
          places: link.places,
        }
      : undefined;
  },
};

/** One that leads to the same page with another record or another query. */
function siblingLink({ route, screen }: Observation, routes: string[]): Control | undefined {
  return screen.controls.find(
    ({ href, role }) =>
      href &&
      role === "link" &&
      withoutAnchor(href) !== withoutAnchor(screen.address) &&
      (hasParameter(route) || href.includes("?")) &&
      routeOf(href, routes) === route,
  );
}

/** A page that reads its address only when it is first drawn stays as it is when a link changes the address. */
export const pageFollowsAddress: Agreement = {
  name: "page follows its address",
  subjects: ({ after }, { routes }) =>
    !after.screen.needsOutside && siblingLink(after, routes) ? [after.route] : [],
  async test(route, { after }, probe, { routes }) {
    const start = await probe([{ goto: after.screen.address }]);
    const link = start && siblingLink(start, routes);
    const led = link && (await probe([clickOn(link) as Step]));
    if (!start || !led || led.route !== route || textOf(led) !== textOf(start)) {
      return undefined;
    }
    // A clock or a random choice changes by itself.
    const [reloaded, again] = [await probe([{ reload: true }]), await probe([{ reload: true }])];
    const first =
      reloaded && textOf(reloaded) !== textOf(led) && (await probe([{ goto: start.screen.address }]));
    const isSteady = first && again && textOf(again) === textOf(reloaded) && textOf(first) === textOf(start);
    return isSteady && led.screen.address !== start.screen.address
      ? {
          message: `"${link.name}" changes the address to ${led.screen.address}, and the page shows what belongs to it only after a reload. Read the address at each render, and load again when it changes.`,
          places: link.places,
        }
      : undefined;
  },
};
