import type { App } from "../preview/app.ts";
import type { Previews } from "../preview/previews.ts";
import type { Tree } from "../projects/tree.ts";
import type { Fault } from "./report.ts";

export type GateContext = {
  previews: Previews;
  signal: AbortSignal;
  /** The committed files that the change starts from, if there are any. */
  base?: Tree;
};

export type Verdict = { faults: Fault[]; note?: string } | { skipped: string };

/** One check of `builder_done`. Gates run side by side, and share one build through `previews`. */
export type Gate = { name: string; check(app: App, context: GateContext): Promise<Verdict> };
