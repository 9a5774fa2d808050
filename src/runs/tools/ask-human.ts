import { z } from "zod";
import { defineTool } from "./tool.ts";

export const askHuman = defineTool({
  name: "ask_human",
  description:
    "Ask the user one short question, and wait. Use it only when a wrong guess would waste the work.",
  input: z.object({
    question: z.string().trim().min(1).max(2000),
    choices: z.array(z.string().min(1).max(300)).max(10).optional().describe("Answers to offer as buttons"),
  }),
  effect: "reads",
  uses: ["user"],
  async run({ question, choices }, { user }) {
    const answer = await user.ask(question, choices);
    return {
      text:
        answer === undefined
          ? "No answer came. Pick a sensible default, and say in your summary which you picked."
          : `The user answered: ${answer}`,
    };
  },
});
