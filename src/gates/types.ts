import type { Gate } from "./gate.ts";

export const typesGate: Gate = {
  name: "types",
  async check(app, { previews, signal }) {
    return { faults: await previews.checkTypes(app, signal) };
  },
};
