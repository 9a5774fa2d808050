import type { Tool as McpTool } from "@modelcontextprotocol/sdk/types.js";
import type { z } from "zod";
import type { RunMigration } from "../../api/database.ts";
import type { ToolDetails } from "../../api/events.ts";
import type { ChangePreview, Run } from "../../api/runs.ts";
import type { Databases } from "../../backend/databases.ts";
import type { GateResult } from "../../gates/report.ts";
import type { Conversions } from "../../integrations/conversions.ts";
import type { Servers } from "../../integrations/shell/servers.ts";
import type { Shell } from "../../integrations/shell/shell.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import type { Skill } from "../../platform/policy/skills.ts";
import type { Settings } from "../../platform/settings.ts";
import type { Blobs } from "../../platform/store/blobs.ts";
import type { Span } from "../../platform/telemetry/span.ts";
import type { Previews } from "../../preview/previews.ts";
import type { AppFor } from "../../preview/project-app.ts";
import type { Documents } from "../../projects/documents.ts";
import type { Project } from "../../projects/projects.ts";
import type { ProjectSecrets } from "../../projects/secrets.ts";
import type { Searches } from "../../projects/stage/searches.ts";
import type { Stage } from "../../projects/stage/stage.ts";
import type { WorkingCopy } from "../../projects/stage/working-copy.ts";
import type { Tree } from "../../projects/tree.ts";

/** What all runs share. */
export type ToolServices = {
  settings: Settings;
  policy: Policy;
  searches: Searches;
  previews: Previews;
  databases: Databases;
  conversions: Conversions;
  shell: Shell;
  servers: Servers;
  documents: Documents;
  blobs: Blobs;
  /** The operator's. A project may add its own. */
  skills: Skill[];
  /** In a run, the app's embedded database is a scratch one. */
  appFor: AppFor;
};

/** A run's way from its stage to main. */
export interface Landing {
  /** Brings in what reached main since the run began. Gives the tree that the change is measured against. */
  catchUp(): Promise<Tree>;
  /** Commits the tree and ends the run. Gives nothing if main moved meanwhile. */
  commit(tree: Tree, summary: string): Promise<string | undefined>;
  /** Runs a step that the end of the run must wait for. */
  unstoppable<Result>(step: () => Promise<Result>): Promise<Result>;
  /** Ends the run without a commit. */
  finish(outcome: { summary: string } | { plan: string }): void;
}

/** The person behind a run. The clock pauses while they are asked. */
export interface User {
  /** All that they wrote in this run: the prompt and their answers. */
  readonly words: string;
  /** Gives nothing if no answer came in time. */
  ask(question: string, choices?: string[]): Promise<string | undefined>;
  /** Stores the answer as a secret, and says whether one came. */
  askSecret(question: string, name: string): Promise<boolean>;
  /** Returns if they approve the call, and refuses it otherwise. */
  approve(tool: string, input: unknown, preview: ChangePreview): Promise<void>;
  /** The same, but one approval of `preview.path` lasts for the run. */
  approveOnce(tool: string, input: unknown, preview: { path: string }): Promise<void>;
}

export interface Team {
  /** Gives the text that tells of the new role. */
  handOff(role: string, message: string): string;
  consult(role: string, question: string): Promise<string>;
  giveUp(reason: "not_possible" | "needs_input", explanation: string): void;
}

export type ToolContext = ToolServices & {
  /** The span of this call. */
  span: Span;
  runId: string;
  signal: AbortSignal;
  spec: Pick<Run, "mode" | "webFetch">;
  project: Project;
  stage: Stage;
  landing: Landing;
  user: User;
  team: Team;
  secrets: ProjectSecrets;
  /** What the run's commands share. */
  commands: { copy: WorkingCopy; lastFailure?: string };
  redact(text: string): string;
  liveOutput(): { write(chunk: Buffer): void; stop(): void };
  reportGate(result: GateResult): void;
  reportMigrations(migrations: RunMigration[]): Promise<void>;
};

export type ToolReply = {
  text: string;
  /** For work that was done and went badly. What was not done throws a Refusal. */
  isError?: boolean;
  images?: { mediaType: string; bytes: Buffer }[];
  structured?: Record<string, unknown>;
  /** Goes to the event, not to the model. */
  details?: ToolDetails;
};

export type Tool<Input extends z.ZodType = z.ZodType> = {
  name: string;
  description: string;
  input: Input;
  /** Set for an outside server's tool, and shown in place of `input`. */
  bridgedSchema?: McpTool["inputSchema"];
  /**
   * Marks a tool that changes something: plan mode lacks it, and a supervised run shows this for
   * approval first. It refuses whatever `run` would, so that nobody is asked in vain.
   */
  preview?(input: z.infer<Input>, context: ToolContext): Promise<ChangePreview>;
  /** Needs the stage to hold still although it changes nothing. */
  exclusive?: boolean;
  /** Ends the run if it succeeds. */
  finishes?: boolean;
  /** What it changes is no part of the app, so plan mode has it too. */
  suitsPlanning?: boolean;
  run(input: z.infer<Input>, context: ToolContext): Promise<ToolReply>;
};

export function defineTool<Input extends z.ZodType>(tool: Tool<Input>): Tool<Input> {
  return tool;
}
