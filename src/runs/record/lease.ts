import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { RunAbort } from "../../platform/errors.ts";
import type { Fence } from "../../platform/store/database.ts";
import type { RunRecord } from "./records.ts";

export const INTERRUPTED = "The service stopped during the run.";

/** One node's hold on a run. Each claim voids the one before. */
export type Claim = Pick<RunRecord, "id" | "attempt">;

/** The run is no longer this node's, which leaves it without another write. */
export class LeaseLost extends RunAbort {
  constructor() {
    super("interrupted", "Another node has taken the run over.");
  }
}

/** The node is stopping, and puts the run back in the queue. */
export class HandOver extends RunAbort {
  constructor() {
    super("interrupted", INTERRUPTED);
  }
}

/** Makes a new claim wait for the transaction, so that a commit lands before the run moves, or never. */
export function fenceOf({ id, attempt }: Claim): Fence {
  return async (transaction) => {
    const claimed = transaction
      .selectFrom("runs")
      .select("id")
      .where("id", "=", id)
      .where("attempt", "=", attempt);
    if (!(await claimed.forShare().executeTakeFirst())) {
      throw new LeaseLost();
    }
  };
}

export function cutOffResult(): CallToolResult {
  const text =
    "The worker stopped during this call, which may or may not have taken effect. If the run goes on, check and call again.";
  return { isError: true, content: [{ type: "text", text }] };
}
