import type { z } from "zod";
import type { RunMigration } from "../api/database.ts";
import type { ToolDetails } from "../api/events.ts";
import type { ChangePreview } from "../api/runs.ts";
import type { GateResult } from "../gates/report.ts";
import type { Policy } from "../policy/policy.ts";
import type { Previews } from "../preview/previews.ts";
import type { AppFor } from "../preview/project-app.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { Settings } from "../settings.ts";
import type { Searches } from "../stage/searches.ts";
import type { Stage } from "../stage/stage.ts";
import type { Databases } from "../supabase/databases.ts";

/** What all runs share. */
export type ToolServices = {
  settings: Settings;
  policy: Policy;
  searches: Searches;
  previews: Previews;
  databases: Databases;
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

export type ToolContext = ToolServices & {
  runId: string;
  signal: AbortSignal;
  mode: "build" | "plan";
  project: Project;
  stage: Stage;
  landing: Landing;
  /** Gives nothing if no answer came in time. */
  ask(question: string, choices?: string[]): Promise<string | undefined>;
  reportGate(result: GateResult): void;
  reportMigrations(migrations: RunMigration[]): Promise<void>;
};

export type ToolReply = {
  text: string;
  image?: { mediaType: string; bytes: Buffer };
  /** Goes to the event, not to the model. */
  details?: ToolDetails;
};

export type Tool<Input extends z.ZodType = z.ZodType> = {
  name: string;
  description: string;
  input: Input;
  /**
   * Marks a tool that changes something: plan mode lacks it, and a supervised run shows this for
   * approval first. It refuses whatever `run` would, so that nobody is asked in vain.
   */
  preview?(input: z.infer<Input>, context: ToolContext): Promise<ChangePreview>;
  /** Needs the stage to hold still although it changes nothing. */
  exclusive?: boolean;
  run(input: z.infer<Input>, context: ToolContext): Promise<ToolReply>;
};

export function defineTool<Input extends z.ZodType>(tool: Tool<Input>): Tool<Input> {
  return tool;
}
