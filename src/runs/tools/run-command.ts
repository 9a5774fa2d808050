import { randomUUID } from "node:crypto";
import { z } from "zod";
import { startAndEnd } from "../../integrations/shell/output.ts";
import type { CommandResult } from "../../integrations/shell/shell.ts";
import { Refusal } from "../../platform/errors.ts";
import { blobKey } from "../../projects/projects.ts";
import { TAKE_CHANGES_USES, takeChanges } from "./take-changes.ts";
import type { ToolContext, ToolReply } from "./tool.ts";

export const commandInput = z
  .string()
  .trim()
  .min(1)
  .max(30_000)
  .refine((command) => !command.includes("\0"), "A command can't hold a NUL")
  .describe("A bash command line, run in the project's root");

export const ABOUT_THE_SANDBOX =
  "It runs in a sandbox with no input and no network but the npm registry. Run `npm install` before anything that needs node_modules. Changes to protected files are undone.";

export const COMMAND_USES = [
  ...TAKE_CHANGES_USES,
  "commands",
  "shell",
  "redact",
  "runId",
  "blobs",
  "liveOutput",
  "unstoppable",
] as const;

export function outputKey(projectId: string, runId: string, outputId: string): string {
  return blobKey(projectId, "outputs", runId, outputId);
}

function attemptOf(command: string, { stage, secrets }: ToolContext<"stage" | "secrets">): string {
  return [command, stage.tree.id, secrets.revision].join("\0");
}

export function checkNotJustFailed(
  command: string,
  context: ToolContext<"stage" | "secrets" | "commands">,
): void {
  if (context.commands.lastFailure === attemptOf(command, context)) {
    throw new Refusal(
      "This command just failed, and nothing has changed since. Fix the cause first, or try another way.",
    );
  }
}

/** Runs a command to its end in a copy of the stage, then takes over the changes that the policy allows. */
export async function runCommand(
  command: string,
  env: Record<string, string>,
  context: ToolContext<(typeof COMMAND_USES)[number]>,
): Promise<ToolReply> {
  const { commands, shell, stage, signal, redact, project, runId, blobs } = context;
  await commands.copy.mirror(stage.tree);
  const live = context.liveOutput();
  const run = () => shell.run({ command, dir: commands.copy.dir, env, signal, onOutput: live.write });
  let result: CommandResult;
  try {
    // The run's end waits for this, so that no process outlives it.
    result = await context.unstoppable(run);
  } finally {
    live.stop();
  }
  const report = await takeChanges(commands.copy, context);
  commands.lastFailure = result.problem ? attemptOf(command, context) : undefined;

  const output = redact(result.output).trimEnd();
  const shown = startAndEnd(output, shell.limits.shownCharacters);
  const outputId = shown === output ? undefined : randomUUID();
  if (outputId) {
    await blobs.put(outputKey(project.id, runId, outputId), Buffer.from(output));
  }
  return {
    outcome: result.problem ? "failed" : "done",
    text: [shown || "(no output)", result.problem, ...report].filter(Boolean).join("\n"),
    details: { outputId },
  };
}
