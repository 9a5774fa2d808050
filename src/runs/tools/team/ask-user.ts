import { z } from "zod";
import { Refusal } from "../../../platform/errors.ts";
import { askQuestion, questionInput } from "../ask-human.ts";
import { defineTool } from "../tool.ts";

// These would change what a command runs, rather than give it a value.
const RESERVED_NAME =
  /^(PATH|HOME|ENV|IFS|CI|LANG|SHELLOPTS|PS4|(BASH|LD|NPM_CONFIG|GIT).*|NODE_(OPTIONS|PATH))$/;

export const askUser = defineTool({
  name: "ask_user",
  description:
    "Ask the user for text, a choice or a secret, and wait. You get a secret's name, never its value.",
  input: questionInput.extend({
    type: z.enum(["text", "choice", "secret"]).optional(),
    name: z
      .string()
      .regex(/^[A-Z][A-Z0-9_]{0,63}$/)
      .optional()
      .describe("For a secret: its variable, such as STRIPE_KEY"),
  }),
  step: () => ({ verb: "ask", object: "you", kind: "asks" }),
  effect: "reads",
  uses: ["user"],
  async run({ type, name, ...question }, context) {
    if (type !== "secret" && !name) {
      return askQuestion(question, context);
    }
    if (!name || RESERVED_NAME.test(name)) {
      throw new Refusal("Give the secret a `name` of its own, such as STRIPE_KEY.");
    }
    const wasGiven = await context.user.askSecret(question.question, name);
    return wasGiven
      ? { text: `The secret is stored. Commands get it as $${name}.` }
      : { text: "No answer came. Go on without the secret.", outcome: "timed_out" };
  },
});
