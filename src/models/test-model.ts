// One small request that shows whether a model can do the agent's work at all.
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import type { ModelTest } from "../api/models.ts";
import { argumentsIn } from "./arguments.ts";
import { explained, kindOf } from "./faults.ts";
import { type Model, type ModelEvent, type ModelRequest, text, unanswered } from "./model.ts";

/** A server of the owner's may have to load the model first. Node's fetch, in a client, waits 300 s. */
const DEADLINE_SECONDS = { hosted: 90, ownServer: 280 };

const TEST_TOOL: Tool = {
  name: "report_ready",
  description: "Report that you can call tools.",
  inputSchema: { type: "object", properties: { word: { type: "string" } }, required: ["word"] },
};
const SYSTEM = "This is a test of the connection. Do what the user asks, and nothing else.";
const TASK = 'Call report_ready with the word "ready".';

type Verdict = Omit<ModelTest, "model">;

const fails = (message: string): Verdict => ({ works: false, message });

function verdictOn(events: ModelEvent[], { isOwnServer }: Model): Verdict {
  const calls = events.filter((event) => event.type === "call");
  if (calls.some(({ name, json }) => name === TEST_TOOL.name && "word" in (argumentsIn(json) ?? {}))) {
    return { works: true, message: "It took the builder's tools, and called one." };
  }
  if (calls.length > 0) {
    return fails("The model called a tool, but not as it was asked to. Choose a more capable one.");
  }
  if (!events.some(({ type }) => type === "end")) {
    return fails("What came back was no whole reply of a model. Check the address, or try again.");
  }
  const server = isOwnServer ? ", and check that the server has them turned on" : "";
  return fails(`The model answered, but called no tool. Choose one that can call tools${server}.`);
}

async function attempt(model: Model, request: ModelRequest, signal: AbortSignal): Promise<Verdict> {
  try {
    return verdictOn(await Array.fromAsync(model.stream(request, { signal, onBytes() {} })), model);
  } catch (error) {
    const fault = unanswered(error);
    const kind = kindOf(fault, { hasImages: false, isPlain: request.isPlain ?? false });
    return kind === "only_plain"
      ? attempt(model, { ...request, isPlain: true }, signal)
      : fails(explained(fault, kind, model));
  }
}

/** `tools` are offered and never run: a provider that refuses one of their schemas would refuse every run. */
export async function testModel(model: Model, tools: Tool[], signal: AbortSignal): Promise<Verdict> {
  const seconds = DEADLINE_SECONDS[model.isOwnServer ? "ownServer" : "hosted"];
  const deadline = AbortSignal.timeout(seconds * 1000);
  const request: ModelRequest = {
    system: SYSTEM,
    tools: [...tools, TEST_TOOL],
    messages: [{ role: "user", parts: [text(TASK)] }],
  };
  const verdict = await attempt(model, request, AbortSignal.any([signal, deadline]));
  return !verdict.works && deadline.aborted
    ? fails(`The model had not answered after ${seconds} s. Try again, or choose a faster one.`)
    : verdict;
}
