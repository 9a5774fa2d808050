import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { Refusal, RunAbort } from "../platform/errors.ts";
import type { AgentSession, Driver } from "./agents/driver.ts";
import type { Budget } from "./budget.ts";
import type { Door } from "./door.ts";
import type { Journal } from "./journal.ts";
import { connectInMemory, type ToolHost } from "./mcp-server.ts";
import type { Offer } from "./offer.ts";
import type { RunServices } from "./run-services.ts";
import type { RunTrace } from "./run-trace.ts";
import type { Profile } from "./tools/catalog.ts";
import type { Team, Tool } from "./tools/tool.ts";

type Parts = {
  services: RunServices;
  offer: Offer;
  profile: Profile;
  journal: Journal;
  budget: Budget;
  trace: RunTrace;
  signal: AbortSignal;
  /** The run's own door. */
  call: ToolHost["call"];
  endTurn(): Promise<unknown>;
  earlier?: { conversation: unknown[]; handOffs: string[] };
  /** A consultant needs its own: the run's is busy with the call that waits for it. */
  openSideDoor(role: string, offered: Tool[]): Door;
};

/** The agents of a run. Outside a team that is one agent with no role. */
export class Crew implements Team {
  /** Set when an agent says that it can't finish. The run ends once that call has its answer. */
  verdict: RunAbort | undefined;
  /** That of the agent who has the work. A hand-off starts a new one. */
  conversation: unknown[];
  readonly handOffs: string[];
  readonly #parts: Parts;
  #task: Pick<AgentSession, "task" | "images"> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.conversation = parts.earlier?.conversation ?? [];
    this.handOffs = [...(parts.earlier?.handOffs ?? [])];
  }

  /** Runs the agent, and after each hand-off the next one. Returns when one gives up. */
  async work(driver: Driver, start: Pick<AgentSession, "task" | "images">): Promise<void> {
    const { offer, call, endTurn } = this.#parts;
    this.#task = start;
    for (;;) {
      const { conversation } = this;
      const isRelieved = () => this.conversation !== conversation;
      await driver({
        ...(await this.#session(await offer.mcpServer(call))),
        task: [start.task, ...this.handOffs].join("\n\n"),
        images: start.images,
        conversation,
        endTurn,
        isRelieved,
      });
      if (!isRelieved()) {
        return;
      }
    }
  }

  handOff(role: string, message: string): string {
    const { prompt } = this.#roleNamed(role);
    const { offer } = this.#parts;
    const from = offer.role ?? "";
    this.conversation = [];
    this.handOffs.push(`The ${from} handed the work to the ${role}: ${message}`);
    void this.#parts.journal.emit({ type: "handoff", from, to: role, message }, { role });
    const tools = offer.tools().map(({ name }) => name);
    return `The ${role} has the work now. Its job: ${prompt}\nIts tools: ${tools.join(", ")}.`;
  }

  async consult(role: string, question: string): Promise<string> {
    this.#roleNamed(role);
    const { services, journal, offer, openSideDoor } = this.#parts;
    if (!services.drivers.builtin) {
      throw new Refusal(
        "No other agent can answer, because ANTHROPIC_API_KEY is not set. Use handoff_to_agent and take the role yourself.",
      );
    }
    const tools = offer.tools(role).filter((tool) => !tool.preview && !tool.exclusive);
    const door = openSideDoor(role, tools);
    const server = await offer.mcpServer((name, input) => door.call(name, input), role, tools);
    const background = this.#task?.task ?? `The user's request:\n\n${journal.record.spec.prompt}`;
    const task = `${background}\n\nAnother role asks you this. Change nothing, and answer in plain text:\n\n${question}`;
    const answer = await services.drivers.builtin({
      ...(await this.#session(server)),
      task,
      images: [],
      conversation: [],
      wantsAnswer: true,
    });
    return answer || `The ${role} gave no answer.`;
  }

  giveUp(reason: "not_possible" | "needs_input", explanation: string): void {
    const lead =
      reason === "not_possible" ? "The agent says this can't be done" : "The agent needs more from you";
    this.verdict = new RunAbort(reason, `${lead}: ${explanation}`);
  }

  #roleNamed(role: string) {
    const { roles } = this.#parts.profile;
    const found = roles.get(role);
    if (!found) {
      throw new Refusal(`There is no role "${role}". Use one of: ${[...roles.keys()].join(", ")}.`);
    }
    return found;
  }

  async #session(server: Server): Promise<Omit<AgentSession, "task" | "images" | "conversation">> {
    const { budget, journal, signal, trace, services } = this.#parts;
    const { accountId } = journal.record;
    return {
      client: await connectInMemory(server),
      signal,
      beginTurn() {
        budget.countTurn();
        signal.throwIfAborted();
      },
      say: (text) => journal.say(text),
      beginModelCall(model) {
        const endSpan = trace.modelCall(model);
        return (outcome) => {
          endSpan(outcome);
          if (outcome.usage) {
            budget.addUsage(outcome.usage);
          }
          if (outcome.usage && accountId) {
            services.quotas
              .record(accountId, outcome.usage)
              .catch((error) => trace.logError("Usage was not recorded", error));
          }
        };
      },
    };
  }
}
