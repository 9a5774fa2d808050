import type { App } from "../preview/app.ts";
import type { Gate, GateContext, Verdict } from "./gate.ts";
import type { Fault } from "./report.ts";

/** The faults that `earlier` doesn't account for. Lines are ignored, since an edit shifts them. */
function addedSince(earlier: Fault[], faults: Fault[]): Fault[] {
  const unmatched = earlier.map(({ file, message }) => `${file}\0${message}`);
  return faults.filter(({ file, message }) => {
    const index = unmatched.indexOf(`${file}\0${message}`);
    if (index >= 0) {
      unmatched.splice(index, 1);
    }
    return index < 0;
  });
}

/** Imported apps often have type errors already. A change is judged by those that it adds. */
async function judge(app: App, { previews, signal, base }: GateContext): Promise<Verdict> {
  const all = await previews.checkTypes(app, signal);
  if (all.length === 0 || !base) {
    return { faults: all };
  }
  const faults = addedSince(await previews.checkTypes({ ...app, tree: base }, signal), all);
  const old = all.length - faults.length;
  return {
    faults,
    note: old > 0 ? `Type errors that were there before this change remain: ${old}.` : undefined,
  };
}

export const typesGate: Gate = {
  name: "types",
  async check(app, context) {
    const { previews, signal } = context;
    // Code that overwhelmed the bundler would keep the compiler busy until its deadline.
    const hopeless = new AbortController();
    previews.build(app, signal).then(
      ({ isTooDeep }) => isTooDeep && hopeless.abort(),
      () => hopeless.abort(),
    );
    try {
      return await judge(app, { ...context, signal: AbortSignal.any([signal, hopeless.signal]) });
    } catch (error) {
      if (hopeless.signal.aborted && !signal.aborted) {
        return { skipped: "The app must build first." };
      }
      throw error;
    }
  },
};
