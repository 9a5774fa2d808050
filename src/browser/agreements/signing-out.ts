// Whoever uses the browser after a sign-out sees no more than a reload would show.
import type { Observation } from "../actor.ts";
import { type Agreement, buttonOf, marksIn, placesOf, type Scene, textOf } from "./agreement.ts";

const offersAgain = (scene: Scene, { screen }: Observation): boolean =>
  screen.controls.some(({ name }) => name === buttonOf(scene));

export const signOutIsShown: Agreement = {
  name: "sign-out is shown",
  ofSession: "only",
  isRemembered: true,
  subjects: ({ before, after }) => (before && after.traffic.session === "none" ? [before.route] : []),
  async test(_, scene, probe) {
    const { after } = scene;
    const shown = marksIn(textOf(after));
    const reloaded = (shown.length > 0 || offersAgain(scene, after)) && (await probe([{ reload: true }]));
    if (!reloaded || reloaded.findings.length > 0) {
      return undefined;
    }
    const isUnmoved = offersAgain(scene, after) && !offersAgain(scene, reloaded);
    const keepsRecords = shown.length > 0 && marksIn(textOf(reloaded)).length === 0;
    return isUnmoved || keepsRecords
      ? {
          message: `"${buttonOf(scene)}" signs the person out, and the page goes on ${keepsRecords ? "showing their records" : "offering it"} until a reload. Clear what was loaded for them, or lead to another page.`,
          places: placesOf(scene),
          unlessHeld: isUnmoved && keepsRecords ? undefined : "warning",
        }
      : undefined;
  },
};
