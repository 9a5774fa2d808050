import { z } from "zod";
import { hostSchema, outboundSchema, variableNameSchema } from "../../api/backend.ts";
import { checkVariableName } from "../../backend/owner/variables.ts";
import { Refusal, RequestError } from "../../platform/errors.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const USES = ["user", "databases", "project"] as const;

type Context = ToolContext<(typeof USES)[number]>;

export const questionInput = z.object({
  question: z.string().trim().min(1).max(2000),
  choices: z.array(z.string().min(1).max(300)).max(10).optional().describe("Answers to offer as buttons"),
});

export async function askQuestion(
  { question, choices }: z.infer<typeof questionInput>,
  { user }: ToolContext<"user">,
) {
  const answer = await user.ask(question, choices);
  return {
    text:
      answer === undefined
        ? "No answer came. Pick a sensible default, and say in your summary which you picked."
        : `The user answered: ${answer}`,
  };
}

async function askSecret(
  question: string,
  name: string,
  { user, databases, project }: Context,
): Promise<string> {
  checkVariableName(name);
  const value = await user.askUnseen(question, name);
  if (value === undefined) {
    return `No answer came. Write the code all the same, and tell the user to set ${name} under Database > Settings.`;
  }
  await databases.variables.set(project.id, name, value);
  return `${name} is stored. A function reads it with Deno.env.get("${name}"), and a server with process.env. Checks get a stand-in.`;
}

async function askHosts(
  question: string,
  wanted: string[],
  { user, databases, project }: Context,
): Promise<string> {
  const allowed = async () => (await databases.settings.of(project.id)).hosts;
  const before = await allowed();
  const missing = wanted.filter((host) => !before.includes(host));
  if (missing.length === 0) {
    return `The app may reach ${wanted.join(", ")}.`;
  }
  if (!(await user.review("ask_human", { question, hosts: missing }, { url: missing.join(", ") }))) {
    return `No answer came. Tell the user to allow ${missing.join(", ")} under Database > Settings.`;
  }
  const hosts = outboundSchema.safeParse({ hosts: [...new Set([...(await allowed()), ...missing])] });
  if (!hosts.success) {
    throw new Refusal(
      "The app's list of hosts is full. Tell the user to remove some under Database > Settings.",
    );
  }
  await databases.settings.change(project.id, hosts.data);
  return `The user allowed ${missing.join(", ")}. A check still reaches no outside host.`;
}

export const askHuman = defineTool({
  name: "ask_human",
  description:
    "Ask the user one short question, and wait. Use it only when a wrong guess would waste the work, or for a secret or an outside host that a function needs.",
  input: questionInput.extend({
    secret: variableNameSchema
      .optional()
      .describe(
        "Stores the answer under this name, such as STRIPE_SECRET_KEY, for functions and servers. You never see it",
      ),
    hosts: z
      .array(hostSchema)
      .max(10)
      .optional()
      .describe('Asks the user to let functions and servers reach these, such as ["api.stripe.com"]'),
  }),
  effect: "reads",
  uses: USES,
  async run({ secret, hosts = [], ...question }, context) {
    if (!secret && hosts.length === 0) {
      return askQuestion(question, context);
    }
    try {
      const stored = secret && (await askSecret(question.question, secret, context));
      const allowed = hosts.length > 0 && (await askHosts(question.question, hosts, context));
      return { text: [stored, allowed].filter(Boolean).join("\n") };
    } catch (error) {
      throw error instanceof RequestError ? new Refusal(error.message) : error;
    }
  },
});
