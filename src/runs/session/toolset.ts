import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { skillsWith } from "../../platform/policy/skills.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import { externalInstructions, systemPrompt } from "../agents/briefing.ts";
import { templateNotesFor } from "../briefing/imported-notes.ts";
import type { RunRecord } from "../record/records.ts";
import type { RunServices } from "../run-services.ts";
import { bridgedTool } from "../tools/bridged.ts";
import type { Profile } from "../tools/catalog.ts";
import type { Tool } from "../tools/tool.ts";
import { describeTool, mcpServer, type ToolHost } from "./mcp-server.ts";

export type ToolsetServices = Pick<RunServices, "toolServices" | "capabilities" | "skills">;

type Parts = {
  record: RunRecord;
  project: Project;
  profile: Profile;
  /** Set for a role that only answers a question. */
  consultedRole?: string;
};

/** The tools and instructions of a run's agent. They follow from the record, so any node can list them. */
export class Toolset {
  readonly #parts: Parts;
  readonly #services: ToolsetServices;

  constructor(parts: Parts, services: ToolsetServices) {
    this.#parts = parts;
    this.#services = services;
  }

  get role(): string | null {
    const { record, consultedRole } = this.#parts;
    return consultedRole ?? record.progress.role ?? record.spec.firstRole;
  }

  /** The profile's tools, and those that the run's outside servers have at this moment. */
  get known(): Tool[] {
    const { profile, record, consultedRole } = this.#parts;
    const selected = this.#services.capabilities.all.filter(
      ({ server }) => server && record.spec.mcpServers.includes(server),
    );
    const tools = [...profile.tools, ...selected.map(bridgedTool)];
    return consultedRole ? tools.filter(({ effect }) => effect === "reads") : tools;
  }

  /** Those that the present role may call in the run's mode. */
  get offered(): Tool[] {
    const { profile, record } = this.#parts;
    const names = this.role ? profile.roles.get(this.role)?.tools : undefined;
    const isPlanning = record.spec.mode === "plan";
    return this.known.filter(
      (tool) =>
        (tool.bridgedSchema || (names?.includes(tool.name) ?? true)) &&
        (record.spec.agent !== "builtin" || this.#isSetUp(tool)) &&
        !(isPlanning && tool.effect === "changes"),
    );
  }

  /** Those that are offered though they lack their key, since an external agent's list is the same everywhere. */
  get unusable(): Tool[] {
    return this.offered.filter((tool) => !this.#isSetUp(tool));
  }

  #isSetUp(tool: Tool): boolean {
    return tool.isSetUp?.(this.#services.toolServices.settings) ?? true;
  }

  readOnlyFor(role: string): Toolset {
    return new Toolset({ ...this.#parts, consultedRole: role }, this.#services);
  }

  async mcpServer(call: ToolHost["call"]): Promise<Server> {
    const { agent, prompt } = this.#parts.record.spec;
    const instructions = agent === "external" ? externalInstructions(prompt) : await this.systemPrompt();
    return mcpServer({ instructions, tools: this.offered.map(describeTool), call });
  }

  async systemPrompt(): Promise<string> {
    const { role, offered } = this;
    const { project, profile, record } = this.#parts;
    const { mode } = record.spec;
    const loadsSkills = offered.some(({ name }) => name === "load_skill");
    const files = loadsSkills && (await treeAt(project, await project.repository.head())).files;
    return systemPrompt({
      templateNotes: await templateNotesFor(project),
      mode,
      skills: files ? skillsWith(this.#services.skills, files) : [],
      role,
      roles: profile.roles,
    });
  }
}
