import { Refusal, RequestError } from "../../platform/errors.ts";
import { builtinAgent } from "../agents/builtin.ts";
import type { RunServices } from "../run-services.ts";
import type { RunParts } from "../session/run-parts.ts";
import { ToolDispatcher } from "../session/tool-dispatcher.ts";
import type { Teamwork, ToolResources } from "../tools/tool.ts";
import { openAgentSession } from "./agent-session.ts";

export type TeamServices = Pick<RunServices, "models" | "quotas">;

/** Which of a run's agents has the work, and what it has been told. Outside a team there is one, with no role. */
export class Team implements Teamwork {
  /** The first message of every agent. */
  task: string;
  /** That of the agent who has the work. A hand-off starts a new one. */
  conversation: unknown[];
  readonly handOffs: string[];
  readonly #run: RunParts;
  readonly #resources: ToolResources;
  readonly #services: TeamServices;

  constructor(run: RunParts, resources: Omit<ToolResources, "team">, services: TeamServices) {
    this.#run = run;
    this.#resources = { ...resources, team: this };
    this.#services = services;
    this.task = `The user's request:\n\n${run.journal.record.spec.prompt}`;
    this.conversation = run.checkpoint?.conversation ?? [];
    this.handOffs = [...(run.checkpoint?.state.handOffs ?? [])];
  }

  handOff(role: string, message: string): string {
    const { prompt } = this.#roleNamed(role);
    const { toolset, journal } = this.#run;
    const from = toolset.role ?? "";
    this.conversation = [];
    this.handOffs.push(`The ${from} handed the work to the ${role}: ${message}`);
    void journal.emit({ type: "handoff", from, to: role, message }, { role });
    const tools = toolset.offered.map(({ name }) => name);
    return `The ${role} has the work now. Its job: ${prompt}\nIts tools: ${tools.join(", ")}.`;
  }

  async consult(role: string, question: string): Promise<string> {
    this.#roleNamed(role);
    const { models, quotas } = this.#services;
    const model = await models
      .open(this.#run.journal.record.spec.model ?? undefined)
      .catch((error: unknown) => {
        const why =
          "No other agent can answer, because no model key, such as ANTHROPIC_API_KEY, is set. Use handoff_to_agent and take the role yourself.";
        throw error instanceof RequestError ? new Refusal(why) : error;
      });
    const toolset = this.#run.toolset.readOnlyFor(role);
    // The run's own dispatcher is busy with the call that waits for this answer.
    const dispatcher = new ToolDispatcher({ ...this.#run, toolset }, this.#resources);
    const server = await toolset.mcpServer((name, input) => dispatcher.call(name, input));
    const answer = await builtinAgent(model)({
      ...(await openAgentSession(server, this.#run, dispatcher, quotas)),
      task: `${this.#run.journal.redact(this.task)}\n\nAnother role asks you this. Change nothing, and answer in plain text:\n\n${question}`,
      images: [],
      conversation: [],
      takeMessages: () => [],
      taskKind: () => "question",
    });
    return answer || `The ${role} gave no answer.`;
  }

  #roleNamed(role: string) {
    const { roles } = this.#run.profile;
    const found = roles.get(role);
    if (!found) {
      throw new Refusal(`There is no role "${role}". Use one of: ${[...roles.keys()].join(", ")}.`);
    }
    return found;
  }
}
