// An Edge Function goes on taking what the app's own page sends it.
import type { Traffic } from "../world.ts";
import type { Agreement } from "./agreement.ts";

export function acceptedIn({ reads, turnedDown }: Traffic): string[] {
  const called = new Set(reads.filter((target) => target.startsWith("functions/")));
  return [...called].filter((name) => turnedDown.every(({ target }) => target !== name));
}

export const callStillAccepted: Agreement = {
  name: "call is still accepted",
  kind: "regression",
  subjects({ after: { screen, traffic } }, { sight, changed = [] }) {
    // A refusal that the page explains may be a new rule, which made-up values don't meet.
    const goesUnsaid =
      screen.tone !== "error" &&
      (screen.tone === "success" || traffic.writes.length > 0 || !screen.effects.showedText);
    return traffic.turnedDown
      .filter(({ target }) => sight?.accepted?.includes(target))
      .filter(
        ({ target, status, isSignedIn }) =>
          status >= 500 || (changed.includes(target) && (goesUnsaid || (status === 401 && isSignedIn))),
      )
      .map(({ target }) => target);
  },
  async test(subject, { after }) {
    const { status = 0, message = "" } =
      after.traffic.turnedDown.find(({ target }) => target === subject) ?? {};
    const target = subject.replace("functions/", "");
    const advice = status >= 500 ? "Mend it, or answer 400 if that is a new rule." : "Make the two agree.";
    return {
      message: `Before this change the function "${target}" took this call from the page. Now it answers ${status} ${message.slice(0, 120)}. ${advice}`,
      request: { call: { target, methods: ["invoke"], columns: [] } },
    };
  },
};
