import { gapsOf } from "../api/gaps.ts";
import type { Gate } from "./gate.ts";
import { whyBuildDiffers } from "./missing-tools.ts";

/** Scripts and stylesheets compile into something that a browser can load. */
export const bundleGate: Gate = {
  name: "bundle",
  readsSourceOnly: true,
  async check(app, { previews, signal }) {
    const { faults: found, site } = await previews.build(app, signal);
    // The end of a tool's output differs from one run to the next, so it can't tell an old failure from a new one.
    const faults = found.map((fault) =>
      fault.cause === "unexplained" ? { ...fault, identity: fault.cause } : fault,
    );
    const difference = site && (await whyBuildDiffers(app, previews));
    const gaps = gapsOf("incomplete", difference ? [difference] : []);
    return site || faults.length > 0 ? { faults, gaps } : { skipped: "The imports must be fixed first." };
  },
};
