// The link that "Forgot password" mails leads to where a new one can be chosen.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { clickOn, isSignIn } from "../explore/forms.ts";
import { type Agreement, buttonOf, openedMail, placesOf } from "./agreement.ts";

const MAX_BUTTONS = 12;

const takesNewPassword = (seen?: Observation): boolean =>
  seen?.screen.forms.some(
    (form) =>
      form.fields.some(({ type }) => type === "password") &&
      (!isSignIn(form) || form.fields.some(({ hints }) => hints.includes("new-password"))),
  ) ?? false;

export const resetLinkLeadsToForm: Agreement = {
  name: "reset link leads to a form",
  ofSession: "only",
  subjects(scene) {
    const { before, after } = scene;
    return before && openedMail(scene) && !takesNewPassword(after) && !after.screen.needsOutside
      ? [before.route]
      : [];
  },
  async test(_, scene, probe) {
    const { route, screen } = scene.after;
    const buttons = screen.controls.filter(({ href, field, isFraming }) => !href && !field && !isFraming);
    for (const button of buttons.slice(0, MAX_BUTTONS)) {
      if (takesNewPassword(await probe([{ goto: screen.address }, clickOn(button) as Step]))) {
        return undefined;
      }
    }
    return {
      message: `The link that "${buttonOf(scene)}" mails ends on ${route}, where no new password can be chosen. It signs the person in, so the page in \`redirectTo\` must exist, and not send away someone with a session.`,
      places: placesOf(scene),
    };
  },
};
