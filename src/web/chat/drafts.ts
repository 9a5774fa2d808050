import type { ContinueRequest, Preferences, Run } from "../../api/client.ts";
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

/** An agent that drove the run from outside has gone, so the built-in one takes over. */
export function continueRun(run: Run, { supervised }: Preferences, more: ContinueRequest = {}): Promise<Run> {
  const needsModel = run.agent === "external" || more.prompt !== undefined;
  return api.continue(run.id, {
    supervised,
    reviewMigrations: true,
    ...more,
    ...(needsModel && { agent: "builtin" }),
  });
}

/** A continuation's prompt is that of the run before it, with what the user added. */
export function ownPrompt(run: Run, runs: Run[]): string {
  const earlier = runs.find(({ id }) => id === run.continues);
  return run.continues
    ? (earlier && run.prompt.slice(earlier.prompt.length).trim()) || "Continue"
    : run.prompt;
}
