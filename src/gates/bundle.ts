import type { Gate } from "./gate.ts";

/** Scripts and stylesheets compile into something that a browser can load. */
export const bundleGate: Gate = {
  name: "bundle",
  async check(app, { previews, signal }) {
    const { faults, site } = await previews.build(app, signal);
    return site || faults.length > 0 ? { faults } : { skipped: "The imports must be fixed first." };
  },
};
