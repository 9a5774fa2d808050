import { z } from "zod";
import { ABOUT_THE_SANDBOX, COMMAND_USES, commandInput, runCommand } from "../run-command.ts";
import { defineTool } from "../tool.ts";

export const bash = defineTool({
  name: "Bash",
  description: `Run a shell command that ends by itself. ${ABOUT_THE_SANDBOX}`,
  input: z.object({ command: commandInput }),
  step: () => ({ verb: "run", object: "a command" }),
  effect: "changes",
  uses: COMMAND_USES,
  preview: async ({ command }) => ({ command }),
  // Nobody need approve these commands, so they get none of the project's secrets.
  run: ({ command }, context) => runCommand(command, {}, context),
});
