import type { Gate } from "./gate.ts";

/** Every import names a file, an installed package, and something that the package exports. */
export const importsGate: Gate = {
  name: "imports",
  readsSourceOnly: true,
  async check(app, { previews, signal }) {
    const { outline } = await previews.build(app, signal);
    return { faults: outline.importFaults };
  },
};
