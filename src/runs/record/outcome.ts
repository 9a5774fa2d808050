import { preventsVerified, type Verification } from "../../api/gaps.ts";
import { RunAbort } from "../../platform/errors.ts";
import type { RunProgress, RunRecord } from "./records.ts";

export type Success =
  | ({ kind: "committed"; commit: string; summary: string } & Verification & Pick<RunProgress, "coverage">)
  | { kind: "unchanged"; summary: string }
  | { kind: "planned"; plan: string };

/** How a run ended. */
export type Outcome = Success | { kind: "stopped"; abort: RunAbort };

export function outOfTime({ spec }: RunRecord, trouble = ""): RunAbort {
  return new RunAbort(
    "time_cap",
    `The run reached its limit of ${spec.limits.seconds} seconds. ${trouble}`.trim(),
  );
}

/** A success as the run's record keeps it. */
export function progressOf(success: Success): Partial<RunProgress> {
  switch (success.kind) {
    case "committed": {
      const { commit, summary, gaps, verified, unverified, coverage } = success;
      const short = commit.slice(0, 7);
      const message = verified
        ? `Verified and committed as ${short}.`
        : `Committed as ${short}, with checks left out. ${gaps.find(preventsVerified)?.message ?? ""}`.trim();
      return { commit, summary, gaps, verified, unverified, coverage, message };
    }
    case "unchanged":
      return { summary: success.summary, message: "Nothing changed, so there is no commit." };
    case "planned":
      return { plan: success.plan, message: "The plan is ready. Nothing changed." };
  }
}

/** The success that a process recorded before it died, if it got that far. */
export function recordedSuccess({
  commit,
  summary,
  plan,
  gaps,
  verified,
  unverified,
  coverage,
}: RunProgress): Success | undefined {
  if (commit !== null) {
    return { kind: "committed", commit, summary: summary ?? "", gaps, verified, unverified, coverage };
  }
  if (plan !== null) {
    return { kind: "planned", plan };
  }
  return summary === null ? undefined : { kind: "unchanged", summary };
}
