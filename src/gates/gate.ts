import type { App } from "../preview/app.ts";
import type { SourceFault } from "../preview/builder.ts";
import type { Previews } from "../preview/previews.ts";
import type { Tree } from "../projects/tree.ts";
import type { Fault, GateResult } from "./report.ts";
import type { CheckWorld } from "./world/check-world.ts";

/** A fault as its gate gives it. */
export type FoundFault<Evidence = unknown> = Omit<Fault, "id"> &
  Pick<SourceFault, "cause"> & {
    /** What head's twin of this fault would share with it. By default, its route, file and message. */
    identity?: string;
    /** What it would still share with it in the same file, if the change gave the page other words. */
    likeness?: string;
    mayBeWaived?: boolean;
    /** It is a change of behaviour, so a waiver says that the user asked for it. */
    mayBeAskedFor?: boolean;
    /** What the explorer knows it by. */
    keys?: string[];
    /** Comes back to the gate in `suspects`. */
    evidence?: Evidence;
  };

export type GateContext<Evidence = unknown> = {
  previews: Previews;
  /** The check's browser and scratch backend. */
  world: CheckWorld;
  signal: AbortSignal;
  /** The committed files that the change starts from, if there are any. */
  base?: Tree;
  /** The user has approved each change of a file. */
  isApproved?: boolean;
  /** Set when the app is head, which is checked only to learn whether it has these faults too. */
  suspects?: FoundFault<Evidence>[];
};

export type Verdict<Evidence = unknown> =
  | ({
      faults: FoundFault<Evidence>[];
      /** At head, the suspects that it can't be asked about, since it breaks down before it gets that far. */
      hidden?: FoundFault<Evidence>[];
    } & Partial<
      Pick<
        GateResult,
        | "note"
        | "warnings"
        | "gaps"
        | "pictures"
        | "journeys"
        | "coverage"
        | "thingsTried"
        | "triedAs"
        | "pages"
      >
    >)
  | ({ skipped: string } & Pick<GateResult, "journeys">);

/** One check of `builder_done`. Gates run side by side, share one build, and take turns in the world. */
export type Gate<Evidence = unknown> = {
  name: string;
  /** It neither opens the app nor calls its backend, so it answers in seconds and needs no turn in the world. */
  readsSourceOnly?: boolean;
  check(app: App, context: GateContext<Evidence>): Promise<Verdict<Evidence>>;
};
