import { appPathSchema, describeStep, type Step, stepsSchema } from "../../api/journeys.ts";
import { isStuck } from "../../browser/observations.ts";
import type { Look, LookRequest } from "../../browser/play.ts";
import { PreviewError, Refusal } from "../../platform/errors.ts";
import type { ToolContext } from "./tool.ts";

export const STAGED_PAGE_USES = ["checker", "project", "stage"] as const;

export const stagedPageInput = {
  path: appPathSchema
    .optional()
    .describe("A path within the app, opened after the steps. Default: / or where they end"),
  steps: stepsSchema
    .optional()
    .describe(
      'Taken first, on an empty scratch database, as in a journey: [{"as": "ann"}, {"goto": "/"}, {"fill": "Item", "with": "Milk"}, {"click": "Add"}, {"see": "Milk"}]',
    ),
};

type Request = Omit<LookRequest, "steps"> & { path?: string; steps?: Step[] };

/** Opens the stage as an app. `trouble` says why the page isn't the one that was asked for. */
export async function lookAtStage(
  { path, steps: given = [], ...request }: Request,
  { checker, project, stage, signal }: ToolContext<(typeof STAGED_PAGE_USES)[number]>,
): Promise<Look & { trouble?: string }> {
  const steps = path ? [...given, { goto: path }] : given;
  const look = await checker.look(project, stage.tree, { ...request, steps }, signal).catch((error) => {
    throw error instanceof PreviewError ? new Refusal(error.message) : error;
  });
  const { failure, screen } = look;
  if (isStuck(screen)) {
    return { ...look, trouble: `The page ${screen.outcome}. Look for an endless loop.` };
  }
  const step = failure && describeStep(steps[failure.index] as Step);
  return { ...look, trouble: failure && `Step ${failure.index + 1} (${step}) failed: ${failure.problem}` };
}

export function outlineOf({ screen, outline }: Look): string {
  return outline && `The outline of ${screen.address}:\n${outline}`;
}
