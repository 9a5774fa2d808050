import type { Tool as McpTool } from "@modelcontextprotocol/sdk/types.js";
import type { z } from "zod";
import type { RunMigration } from "../../api/database.ts";
import type { ToolDetails } from "../../api/events.ts";
import type { ChangePreview, Run } from "../../api/runs.ts";
import type { StepWords } from "../../api/step-words.ts";
import type { Databases } from "../../backend/databases.ts";
import type { RunDatabase, Work } from "../../backend/schema/run-database.ts";
import type { Checker } from "../../gates/checker.ts";
import type { CommitChecks } from "../../gates/map/commit-checks.ts";
import type { Waiver } from "../../gates/run-gates.ts";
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

/** What all runs share. */
export type ToolServices = {
  settings: Settings;
  policy: Policy;
  searches: Searches;
  previews: Previews;
  checker: Checker;
  commitChecks: CommitChecks;
  databases: Databases;
  conversions: Conversions;
  shell: Shell;
  servers: Servers;
  documents: Documents;
  blobs: Blobs;
  /** The operator's. A project may add its own. */
  skills: Skill[];
  appFor: AppFor;
};

/** The person behind a run. The clock pauses while they are asked. */
export interface User {
  /** All that they wrote in this run: the prompt and their answers. */
  readonly words: string;
  /** Gives nothing if no answer came in time. */
  ask(question: string, choices?: string[]): Promise<string | undefined>;
  /** Stores the answer as a secret, and says whether one came. */
  askSecret(question: string, name: string): Promise<boolean>;
  /**
   * One question for several values, which go to `keep` alone: they are in no event, and no part of `words`.
   * Gives the names for which none came.
   */
  askUnseen(
    question: string,
    names: string[],
    keep: (name: string, value: string) => Promise<unknown>,
  ): Promise<string[]>;
  /** False if no answer came in time. A rejection refuses the call. */
  review(tool: string, input: unknown, preview: ChangePreview): Promise<boolean>;
  /** Returns if they approve the call, and refuses it otherwise. */
  approve(tool: string, input: unknown, preview: ChangePreview): Promise<void>;
  /** The same, but one approval of `preview.path` lasts for the run. */
  approveOnce(tool: string, input: unknown, preview: { path: string }): Promise<void>;
}

export interface Teamwork {
  /** Gives the text that tells of the new role. */
  handOff(role: string, message: string): string;
  consult(role: string, question: string): Promise<string>;
}

/** All that a tool can ask for in `uses`. */
export type ToolResources = ToolServices & {
  runId: string;
  spec: Pick<Run, "mode" | "webFetch" | "reviewMigrations">;
  project: Project;
  stage: Stage;
  /** The run's own database, and its files with those that it started from. */
  ownDatabase: RunDatabase;
  work(): Promise<Work>;
  user: User;
  /** For a tool of which only a part is the service's work. Otherwise see `pausesClock`. */
  clock: { pausedDuring<Result>(work: () => Promise<Result>): Promise<Result> };
  team: Teamwork;
  secrets: ProjectSecrets;
  /** What the run's commands share. */
  commands: { copy: WorkingCopy; lastFailure?: string };
  redact(text: string): string;
  liveOutput(): { write(chunk: Buffer): void; stop(): void };
  /** Runs a step that the end of the run must wait for. */
  refreshLocks(): Promise<void>;
  unstoppable<Result>(step: () => Promise<Result>): Promise<Result>;
  reportMigration(migration: RunMigration): Promise<void>;
};

export type Resource = keyof ToolResources;

/** What one call gets: the resources that its tool names, and the call's own signal and span. */
export type ToolContext<Uses extends Resource = never> = Pick<ToolResources, Uses> & {
  signal: AbortSignal;
  span: Span;
};

/** An agent's word that its work is over. The run decides what follows. */
export type FinishRequest = {
  status: "done" | "not_possible" | "needs_input";
  summary: string;
  lastingWish?: string;
  waive?: Waiver[];
};

export type ToolReply = {
  text: string;
  /** Default `done`. `failed` is work that went badly, and `timed_out` a question with no answer. What was not done throws a Refusal. */
  outcome?: "done" | "failed" | "timed_out";
  images?: { mediaType: string; bytes: Buffer }[];
  structured?: Record<string, unknown>;
  /** Goes to the event, not to the model. */
  details?: ToolDetails;
};

export type ToolDescription<Input extends z.ZodType> = {
  name: string;
  description: string;
  input: Input;
  /** Says what a call does, for the chat. `diff` is given once the change is known. */
  step(input: z.infer<Input>, diff?: string): StepWords;
  /** A call is the service's work, with limits of its own, so it costs the agent no time. */
  pausesClock?: boolean;
  /** Whether it has the key that it needs. The built-in agent isn't offered one that hasn't. */
  isSetUp?(settings: Settings): boolean;
  /** Starts what a call will need, while the model is still writing that call. */
  warm?(resources: Pick<ToolResources, "databases">): void;
  /** Set for an outside server's tool, and shown in place of `input`. */
  bridgedSchema?: McpTool["inputSchema"];
};

type Runnable<Input extends z.ZodType, Uses extends Resource> = ToolDescription<Input> & {
  uses: readonly Uses[];
  run(input: z.infer<Input>, context: ToolContext<NoInfer<Uses>>): Promise<ToolReply>;
};

/** Calls that read may overlap. A hand-off, like every other effect, waits for the calls before it. */
type PlainTool<Input extends z.ZodType, Uses extends Resource> = Runnable<Input, Uses> & {
  effect: "reads" | "hands_off";
};

/** Plan mode lacks the tools that change the app, and has those that change only the project's documents. */
export type ChangingTool<Input extends z.ZodType, Uses extends Resource> = Runnable<Input, Uses> & {
  effect: "changes" | "changes_documents";
  /** What the user is asked to approve. It refuses whatever `run` would, so that nobody is asked in vain. */
  preview(input: z.infer<Input>, context: ToolContext<NoInfer<Uses>>): Promise<ChangePreview>;
};

/** It does nothing itself: the run verifies, commits and answers. */
type FinishingTool<Input extends z.ZodType> = ToolDescription<Input> & {
  effect: "finishes";
  request(input: z.infer<Input>): FinishRequest;
};

export type Tool =
  PlainTool<z.ZodType, Resource> | ChangingTool<z.ZodType, Resource> | FinishingTool<z.ZodType>;

/**
 * @example
 * const count = defineTool({
 *   name: "count_files",
 *   description: "Count the project's files.",
 *   input: z.object({}),
 *   step: () => ({ verb: "look through", object: "the project" }),
 *   effect: "reads",
 *   uses: ["stage"],
 *   run: async (_input, { stage }) => ({ text: String(stage.list().length) }),
 * });
 */
export function defineTool<Input extends z.ZodType, Uses extends Resource>(
  tool: PlainTool<Input, Uses>,
): PlainTool<Input, Uses>;
export function defineTool<Input extends z.ZodType, Uses extends Resource>(
  tool: ChangingTool<Input, Uses>,
): ChangingTool<Input, Uses>;
export function defineTool<Input extends z.ZodType>(tool: FinishingTool<Input>): FinishingTool<Input>;
export function defineTool(tool: Tool): Tool {
  return tool;
}

export function makesChanges(tool: Tool | undefined): tool is ChangingTool<z.ZodType, Resource> {
  return tool?.effect === "changes" || tool?.effect === "changes_documents";
}

export function contextFor(tool: Tool, resources: ToolResources, call: ToolContext): ToolContext<Resource> {
  const used = tool.effect === "finishes" ? [] : tool.uses.map((name) => [name, resources[name]]);
  return { ...Object.fromEntries(used), ...call };
}
