import { z } from "zod";
import { hostSchema, outboundSchema, variableNameSchema } from "../../api/backend.ts";
import { named } from "../../api/step-words.ts";
import { checkVariableName } from "../../backend/owner/variables.ts";
import { Refusal, RequestError } from "../../platform/errors.ts";
import { defineTool, type ToolContext, type ToolReply } from "./tool.ts";

const USES = ["user", "databases", "project"] as const;

type Context = ToolContext<(typeof USES)[number]>;

export const questionInput = z.object({
  question: z.string().trim().min(1).max(2000),
  choices: z.array(z.string().min(1).max(300)).max(10).optional().describe("Answers to offer as buttons"),
});

export function replyTo(answer: string | undefined): ToolReply {
  if (answer === undefined) {
    const text = "No answer came. Pick a sensible default, and say in your summary which you picked.";
    return { text, outcome: "timed_out" };
  }
  return { text: `The user answered: ${answer}`, details: { answer } };
}

export async function askQuestion(
  { question, choices }: z.infer<typeof questionInput>,
  { user }: ToolContext<"user">,
): Promise<ToolReply> {
  return replyTo(await user.ask(question, choices));
}

async function askSecrets(
  question: string,
  names: string[],
  { user, databases, project }: Context,
): Promise<ToolReply> {
  for (const name of names) {
    checkVariableName(name);
  }
  const missing = await user.askUnseen(question, names, (name, value) =>
    databases.variables.setWhileBuilding(project.id, name, value),
  );
  const lines = names
    .filter((name) => !missing.includes(name))
    .map(
      (name) =>
        `${name} is stored. A function reads it with Deno.env.get("${name}"), and a server with process.env. Checks get a stand-in.`,
    );
  if (missing.length === 0) {
    return { text: lines.join("\n") };
  }
  const advice = `No answer came. Write the code all the same, and tell the user to set ${missing.join(", ")} under Database > Settings.`;
  return { text: [...lines, advice].join("\n"), outcome: "timed_out" };
}

async function askHosts(
  question: string,
  wanted: string[],
  { user, databases, project }: Context,
): Promise<ToolReply> {
  const allowed = async () => (await databases.settings.of(project.id)).hosts;
  const before = await allowed();
  const missing = wanted.filter((host) => !before.includes(host));
  if (missing.length === 0) {
    return { text: `The app may reach ${wanted.join(", ")}.` };
  }
  if (!(await user.review("ask_human", { question, hosts: missing }, { url: missing.join(", ") }))) {
    return {
      text: `No answer came. Tell the user to allow ${missing.join(", ")} under Database > Settings.`,
      outcome: "timed_out",
    };
  }
  const hosts = outboundSchema.safeParse({ hosts: [...new Set([...(await allowed()), ...missing])] });
  if (!hosts.success) {
    throw new Refusal(
      "The app's list of hosts is full. Tell the user to remove some under Database > Settings.",
    );
  }
  await databases.settings.change(project.id, hosts.data);
  databases.environments.changed();
  return { text: `The user allowed ${missing.join(", ")}. A check still reaches no outside host.` };
}

export const askHuman = defineTool({
  name: "ask_human",
  description:
    "Ask the user one short question, and wait. Use it only when a wrong guess would waste the work, or for the secrets and outside hosts that functions need: ask for all of those in one call.",
  input: questionInput.extend({
    secrets: z
      .array(variableNameSchema)
      .max(10)
      .optional()
      .describe(
        'Asks for each of these, such as ["STRIPE_SECRET_KEY"], and stores it for functions and servers. You never see a value',
      ),
    secret: variableNameSchema.optional().describe("The same, for one"),
    hosts: z
      .array(hostSchema)
      .max(10)
      .optional()
      .describe('Asks the user to let functions and servers reach these, such as ["api.stripe.com"]'),
  }),
  step: ({ hosts = [] }) =>
    hosts.length > 0
      ? { verb: "let", object: `the app reach ${named(hosts)}`, kind: "asks" }
      : { verb: "ask", object: "you", kind: "asks" },
  effect: "reads",
  uses: USES,
  async run({ secret, secrets = [], hosts = [], ...question }, context) {
    const names = [...new Set([secret ?? [], secrets].flat())];
    if (names.length === 0 && hosts.length === 0) {
      return askQuestion(question, context);
    }
    try {
      const replies = [
        ...(names.length > 0 ? [await askSecrets(question.question, names, context)] : []),
        ...(hosts.length > 0 ? [await askHosts(question.question, hosts, context)] : []),
      ];
      return {
        text: replies.map(({ text }) => text).join("\n"),
        outcome: replies.find(({ outcome }) => outcome)?.outcome,
      };
    } catch (error) {
      throw error instanceof RequestError ? new Refusal(error.message) : error;
    }
  },
});
