import { type Agreement, buttonOf, moveOf, placesOf, resultsOf, SIGN_OUT } from "./agreement.ts";

const isWrite = (result: string): boolean => !/^(keeps|opens) /.test(result);

function inWords(result: string): string {
  const [verb = "", ...rest] = result.split(" ");
  const words: Record<string, string> = { keeps: "kept the setting", opens: "opened" };
  return result === SIGN_OUT
    ? "signed the person out"
    : `${words[verb] ?? `sent ${verb} to`} "${rest.join(" ")}"`;
}

/** What wrote, led somewhere or kept a setting before the change still does something of the kind. */
export const stillWorks: Agreement = {
  name: "still works",
  kind: "regression",
  subjects(scene, { earlier = [] }) {
    const { before, after } = scene;
    const { traffic, screen } = after;
    // A refusal that the page explains, or a job that went to a server, may be what the change is about.
    const isExplained =
      screen.tone === "error" || traffic.wasRefused || traffic.sent.length > 0 || screen.needsOutside;
    if (!before || earlier.length === 0 || isExplained || screen.effects.handedOver) {
      return [];
    }
    const results = resultsOf(before, after);
    const shows = screen.effects.showedText && !earlier.some((result) => !result.startsWith("opens "));
    const isLost = earlier.some(isWrite) ? !results.some(isWrite) : results.length === 0 && !shows;
    return isLost ? [`${before.route} ${buttonOf(scene)}`] : [];
  },
  async test(_, scene, _probe, { earlier = [] }) {
    const name = buttonOf(scene);
    const lost = earlier.some(isWrite) ? earlier.filter(isWrite) : earlier;
    return {
      message: `Before this change "${name}" ${lost.map(inWords).join(" and ")}, and now it doesn't. Make it work again.`,
      places: placesOf(scene),
    };
  },
};

/** A control that opened or showed something before the change doesn't go dead. */
export const stillReacts: Agreement = {
  name: "still reacts",
  kind: "regression",
  subjects(scene, { sight, earlier = [] }) {
    const { before, after, steps } = scene;
    const control = before?.screen.controls.find(({ name }) => name === buttonOf(scene));
    const isDead = !after.screen.effects.didSomething && !after.screen.needsOutside;
    const isPlainClick = steps.length === 1 && control && !control.isCurrent && !control.field;
    return sight?.hasReacted && earlier.length === 0 && isPlainClick && isDead ? [moveOf(scene)] : [];
  },
  test: async (_, scene) => ({
    message: `Before this change "${buttonOf(scene)}" showed something, and now a click on it does nothing. Make it work again.`,
    places: placesOf(scene),
  }),
};
