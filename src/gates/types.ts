import type { Gate } from "./gate.ts";

export const typesGate: Gate = {
  name: "types",
  async check(app, { previews, signal }) {
    // Code that overwhelmed the bundler would keep the compiler busy until its deadline.
    const hopeless = new AbortController();
    previews.build(app, signal).then(
      ({ isTooDeep }) => isTooDeep && hopeless.abort(),
      () => hopeless.abort(),
    );
    try {
      return { faults: await previews.checkTypes(app, AbortSignal.any([signal, hopeless.signal])) };
    } catch (error) {
      if (hopeless.signal.aborted && !signal.aborted) {
        return { skipped: "The app must build first." };
      }
      throw error;
    }
  },
};
