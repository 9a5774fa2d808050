import { z } from "zod";
import { soleProgram } from "../../../integrations/shell/command-line.ts";
import {
  ABOUT_THE_SANDBOX,
  COMMAND_USES,
  checkNotJustFailed,
  commandInput,
  runCommand,
} from "../run-command.ts";
import { defineTool, type ToolContext, type ToolReply } from "../tool.ts";

async function startServer(
  command: string,
  context: ToolContext<"commands" | "servers" | "project" | "stage" | "secrets" | "redact">,
): Promise<ToolReply> {
  const { commands, servers, project, stage, secrets, signal, redact } = context;
  await commands.copy.mirror(stage.tree);
  const { id, url, output } = await servers.start(
    project,
    { command, dir: commands.copy.dir, env: secrets.env, signal },
    redact,
  );
  const where = url ? `The user can open it at ${url}` : "It is not listening on a port yet.";
  return {
    text: `${output}\nRunning in the background as ${id}, on a copy of the files as they are now. ${where}`.trim(),
  };
}

export const executeCommand = defineTool({
  name: "execute_command",
  description: `Run a shell command, with the user's approval. ${ABOUT_THE_SANDBOX} Secrets from ask_user are environment variables.`,
  input: z.object({
    command: commandInput,
    background: z
      .boolean()
      .optional()
      .describe("For a server: it keeps running, and its address is reported"),
  }),
  step: () => ({ verb: "run", object: "a command" }),
  effect: "changes",
  uses: [...COMMAND_USES, "servers"],
  async preview({ command, background }, context) {
    if (!background) {
      checkNotJustFailed(command, context);
    }
    // Approving a program to run and end doesn't approve it to stay.
    return {
      command,
      scope: background ? undefined : soleProgram(command, context.policy.commands.alwaysAsk),
    };
  },
  run: ({ command, background }, context) =>
    background ? startServer(command, context) : runCommand(command, context.secrets.env, context),
});
