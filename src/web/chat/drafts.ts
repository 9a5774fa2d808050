import { type ContinueRequest, hasEnded, type Preferences, type Run } from "../../api/client.ts";
import { api } from "../api.ts";

/** The run whose unfinished work the next message goes on from. Planning in between leaves it waiting. */
export function waitingDraft(runs: Run[]): Run | undefined {
  const latest = runs.find(({ mode }) => mode === "build");
  return latest?.draft ? latest : undefined;
}

export function mayContinue(run: Run, runs: Run[]): boolean {
  const isUnfinished = run.status === "failed" || run.status === "cancelled";
  return (
    isUnfinished &&
    (run.draft !== null || run === runs[0]) &&
    !runs.some(({ continues }) => continues === run.id)
  );
}

/** The plan that can be built: questions about it leave it standing, and building or a newer plan ends it. */
export function openPlan(runs: Run[]): Run | undefined {
  const latest = runs.find(
    ({ plan, commit, mode, status }) => plan || commit || (mode === "build" && status !== "succeeded"),
  );
  return latest?.plan && runs.every(({ status }) => hasEnded(status)) ? latest : undefined;
}

/** It goes on with the present choices. An agent that drove the run from outside has gone, so the built-in one takes over. */
export function continueRun(run: Run, choices: Preferences, more: ContinueRequest = {}): Promise<Run> {
  // The role that begins a new run would take the work from the one that has it.
  const { role: _first, ...present } = choices;
  const isSameWork =
    more.prompt === undefined && present.mode === run.mode && present.profile === run.profile;
  return api.continue(run.id, {
    ...present,
    reviewMigrations: true,
    ...more,
    ...(!(run.agent === "replay" && isSameWork) && { agent: "builtin" }),
  });
}

/** A continuation's prompt is that of the run before it, with what the user added. */
export function ownPrompt(run: Run, runs: Run[]): string {
  const earlier = runs.find(({ id }) => id === run.continues);
  return run.continues
    ? (earlier && run.prompt.slice(earlier.prompt.length).trim()) || "Continue"
    : run.prompt;
}
