import type { Tree } from "../../projects/tree.ts";
import type { Situation } from "../agents/briefing.ts";
import type { Answered } from "./questions.ts";

/** All that a run needs to go on in another process. */
export type Checkpoint = {
  tree: Tree;
  conversation: unknown[];
  state: {
    base: string | null;
    turns: number;
    role: string | null;
    draft: Situation["draft"];
    handOffs: string[];
    externalCalls: number;
    remainingMs: number;
    answered: Answered;
    /** How many of the user's messages the conversation holds. */
    delivered?: number;
  };
};
