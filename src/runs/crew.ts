import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { systemPrompt } from "../agents/briefing.ts";
import type { AgentSession, Driver } from "../agents/driver.ts";
import { Refusal, RunAbort } from "../errors.ts";
import { skillsWith } from "../policy/skills.ts";
import { type Project, treeAt } from "../projects/projects.ts";
import { bridgedTool } from "../tools/bridged.ts";
import type { Profile } from "../tools/catalog.ts";
import type { Team, Tool } from "../tools/tool.ts";
import type { Budget } from "./budget.ts";
import type { Door } from "./door.ts";
import type { Journal } from "./journal.ts";
import { connectInMemory, describeTool, mcpServer, type ToolHost } from "./mcp-server.ts";
import type { RunServices } from "./run-services.ts";
import type { RunTrace } from "./run-trace.ts";

type Parts = {
  services: RunServices;
  project: Project;
  profile: Profile;
  journal: Journal;
  budget: Budget;
  trace: RunTrace;
  signal: AbortSignal;
  /** The run's own door. */
  call: ToolHost["call"];
  /** A consultant needs its own: the run's is busy with the call that waits for it. */
  openSideDoor(role: string, offered: Tool[]): Door;
};

/** Who is acting in a run, and what they are told and offered. Outside a team that is one agent with no role. */
export class Crew implements Team {
  /** Set when an agent says that it can't finish. The run ends once that call has its answer. */
  verdict: RunAbort | undefined;
  readonly #parts: Parts;
  readonly #handOffs: string[] = [];
  #task: Pick<AgentSession, "task" | "images"> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get role(): string | null {
    const { progress, spec } = this.#parts.journal.record;
    return progress.role ?? spec.firstRole;
  }

  /** The profile's tools, and those that the run's outside servers have at this moment. */
  get knownTools(): Tool[] {
    const { profile, journal, services } = this.#parts;
    const selected = services.capabilities.all.filter(
      ({ server }) => server && journal.record.spec.mcpServers.includes(server),
    );
    return [...profile.tools, ...selected.map(bridgedTool)];
  }

  offeredTools(role = this.role): Tool[] {
    const { profile, journal } = this.#parts;
    const names = role ? profile.roles.get(role)?.tools : undefined;
    const isPlanning = journal.record.spec.mode === "plan";
    return this.knownTools.filter(
      (tool) =>
        (tool.bridgedSchema || (names?.includes(tool.name) ?? true)) &&
        !(isPlanning && tool.preview && !tool.suitsPlanning),
    );
  }

  mcpServer(): Promise<Server> {
    return this.#server(this.role, this.offeredTools(), this.#parts.call);
  }

  /** Runs the agent, and after each hand-off the next one. Returns when one gives up. */
  async work(driver: Driver, start: Pick<AgentSession, "task" | "images">): Promise<void> {
    this.#task = start;
    for (;;) {
      const handOffsAtStart = this.#handOffs.length;
      const isRelieved = () => this.#handOffs.length > handOffsAtStart;
      const task = [start.task, ...this.#handOffs].join("\n\n");
      await driver({
        ...(await this.#session(await this.mcpServer())),
        task,
        images: start.images,
        isRelieved,
      });
      if (!isRelieved()) {
        return;
      }
    }
  }

  handOff(role: string, message: string): string {
    const { prompt } = this.#roleNamed(role);
    const from = this.role ?? "";
    this.#handOffs.push(`The ${from} handed the work to the ${role}: ${message}`);
    void this.#parts.journal.emit({ type: "handoff", from, to: role, message }, { role });
    const tools = this.offeredTools().map(({ name }) => name);
    return `The ${role} has the work now. Its job: ${prompt}\nIts tools: ${tools.join(", ")}.`;
  }

  async consult(role: string, question: string): Promise<string> {
    this.#roleNamed(role);
    const { services, journal, openSideDoor } = this.#parts;
    if (!services.drivers.builtin) {
      throw new Refusal(
        "No other agent can answer, because ANTHROPIC_API_KEY is not set. Use handoff_to_agent and take the role yourself.",
      );
    }
    const tools = this.offeredTools(role).filter((tool) => !tool.preview && !tool.exclusive);
    const door = openSideDoor(role, tools);
    const server = await this.#server(role, tools, (name, input) => door.call(name, input));
    const background = this.#task?.task ?? `The user's request:\n\n${journal.record.spec.prompt}`;
    const task = `${background}\n\nAnother role asks you this. Change nothing, and answer in plain text:\n\n${question}`;
    const answer = await services.drivers.builtin({
      ...(await this.#session(server)),
      task,
      images: [],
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

  async #server(role: string | null, tools: Tool[], call: ToolHost["call"]): Promise<Server> {
    const { services, project, profile, journal } = this.#parts;
    const { mode, agent, prompt } = journal.record.spec;
    const loadsSkills = tools.some(({ name }) => name === "load_skill");
    const files = loadsSkills && (await treeAt(project, await project.repository.head())).files;
    const skills = files ? skillsWith(services.toolServices.skills, files) : [];
    const system = systemPrompt({
      templateNotes: project.template.agentNotes,
      mode,
      skills,
      role,
      roles: profile.roles,
    });
    const instructions = agent === "external" ? `${system}\n# The user's request\n\n${prompt}` : system;
    return mcpServer({ instructions, tools: tools.map(describeTool), call });
  }

  async #session(server: Server): Promise<Omit<AgentSession, "task" | "images">> {
    const { budget, journal, signal, trace, project, services } = this.#parts;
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
          if (outcome.usage && project.accountId) {
            services.quotas
              .record(project.accountId, outcome.usage)
              .catch((error) => trace.logError("Usage was not recorded", error));
          }
        };
      },
    };
  }
}
