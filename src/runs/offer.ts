import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { skillsWith } from "../platform/policy/skills.ts";
import { type Project, treeAt } from "../projects/projects.ts";
import { systemPrompt } from "./agents/briefing.ts";
import { describeTool, mcpServer, type ToolHost } from "./mcp-server.ts";
import type { RunRecord } from "./records.ts";
import type { RunServices } from "./run-services.ts";
import { bridgedTool } from "./tools/bridged.ts";
import type { Profile } from "./tools/catalog.ts";
import type { Tool } from "./tools/tool.ts";

type Parts = { record: RunRecord; project: Project; profile: Profile; services: RunServices };

/** What a run's agent is told and offered. It follows from the record, so any node can say. */
export class Offer {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get role(): string | null {
    const { progress, spec } = this.#parts.record;
    return progress.role ?? spec.firstRole;
  }

  /** The profile's tools, and those that the run's outside servers have at this moment. */
  get knownTools(): Tool[] {
    const { profile, record, services } = this.#parts;
    const selected = services.capabilities.all.filter(
      ({ server }) => server && record.spec.mcpServers.includes(server),
    );
    return [...profile.tools, ...selected.map(bridgedTool)];
  }

  tools(role = this.role): Tool[] {
    const { profile, record } = this.#parts;
    const names = role ? profile.roles.get(role)?.tools : undefined;
    const isPlanning = record.spec.mode === "plan";
    return this.knownTools.filter(
      (tool) =>
        (tool.bridgedSchema || (names?.includes(tool.name) ?? true)) &&
        !(isPlanning && tool.preview && !tool.suitsPlanning),
    );
  }

  async mcpServer(call: ToolHost["call"], role = this.role, tools = this.tools(role)): Promise<Server> {
    const { services, project, profile, record } = this.#parts;
    const { mode, agent, prompt } = record.spec;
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
}
