import { z } from "zod";
import { builderDone } from "../builder-done.ts";
import { defineTool } from "../tool.ts";

const agent = z.string().max(40).describe("A role from your instructions");
const text = z.string().trim().min(1).max(20_000);

export const askAgent = defineTool({
  name: "ask_agent",
  description:
    "Ask another role a question, and wait for its answer. It can read the project and changes nothing.",
  input: z.object({ agent, question: text }),
  step: (input) => ({ verb: "ask", object: `the ${input.agent}` }),
  effect: "reads",
  uses: ["team"],
  run: async (input, { team }) => ({ text: await team.consult(input.agent, input.question) }),
});

export const handoffToAgent = defineTool({
  name: "handoff_to_agent",
  description:
    "Pass the work to another role. It sees the request, the files and your message, not this conversation.",
  input: z.object({ agent, message: text.describe("What is done, and what it should do") }),
  step: (input) => ({ verb: "ask", object: `the ${input.agent}` }),
  effect: "hands_off",
  uses: ["team"],
  run: async (input, { team }) => ({ text: team.handOff(input.agent, input.message) }),
});

export const taskComplete = defineTool({
  name: "task_complete",
  description:
    "End the work. `done` runs the checks and commits if they pass, and otherwise lists every fault. The other two end the run with no commit, and keep the work as a draft.",
  input: builderDone.input.extend({
    status: z.enum(["done", "not_possible", "needs_input"]).default("done"),
  }),
  step: builderDone.step,
  effect: "finishes",
  request: (input) => input,
});
