import { join } from "node:path";
import { RunDatabase } from "../../backend/schema/run-database.ts";
import { WorkingCopy } from "../../projects/stage/working-copy.ts";
import type { RunServices } from "../run-services.ts";
import { liveOutput } from "../session/live-output.ts";
import type { RunParts } from "../session/run-parts.ts";
import { ToolDispatcher } from "../session/tool-dispatcher.ts";
import type { ToolResources } from "../tools/tool.ts";
import { type CheckpointServices, Checkpoints } from "./checkpoints.ts";
import { Team, type TeamServices } from "./team.ts";
import { Workspace } from "./workspace.ts";

/** A run whose agent can call tools. */
export type OpenRun = RunParts & {
  workspace: Workspace;
  ownDatabase: RunDatabase;
  team: Team;
  dispatcher: ToolDispatcher;
  checkpoints: Checkpoints;
};

/** Makes the stage: from a checkpoint, or from head with the draft of the run that this one continues. */
export async function openWorkspace(
  { project, journal, controller, checkpoint }: RunParts,
  {
    records,
    projects,
    stagesDir,
    addresses,
  }: Pick<RunServices, "records" | "projects" | "stagesDir" | "addresses">,
): Promise<Workspace> {
  const { id, spec } = journal.record;
  const previewUrl = addresses.url(project.previewName);
  const currentLocks = async () => (await projects.get(project.id)).locks;
  const parts = { project, journal, controller, previewUrl, currentLocks, dir: join(stagesDir, id) };
  return checkpoint
    ? Workspace.reopen(parts, checkpoint)
    : Workspace.open(parts, spec.continues ? await records.get(spec.continues) : undefined);
}

/** Puts the tools to work on the stage. */
export async function openTools(
  run: RunParts,
  workspace: Workspace,
  services: CheckpointServices & TeamServices & Pick<RunServices, "toolServices" | "stagesDir">,
): Promise<OpenRun> {
  const { project, journal, controller } = run;
  const { toolServices, stagesDir } = services;
  const { id, spec } = journal.record;
  const ownDatabase = new RunDatabase(project, id, toolServices.databases);
  if (spec.mode === "build") {
    toolServices.checker.keepWarm(project, () => workspace.stage.tree, controller.signal);
    await ownDatabase.warm();
  }

  const { scratchFolders } = toolServices.policy.commands;
  const resources: Omit<ToolResources, "team"> = {
    ...toolServices,
    runId: id,
    spec,
    project,
    stage: workspace.stage,
    ownDatabase,
    refreshLocks: () => workspace.refreshLocks(),
    work: () => workspace.work(),
    user: run.questions,
    clock: run.clock,
    secrets: run.secrets,
    commands: { copy: new WorkingCopy(join(stagesDir, id, "commands"), project.policy, scratchFolders) },
    redact: journal.redact,
    unstoppable: (step) => workspace.unstoppable(step),
    liveOutput: () => liveOutput(journal),
    reportMigration: (added) =>
      journal.update({
        migrations: [
          ...journal.record.progress.migrations.filter(
            (old) => old.name !== added.name || workspace.stage.tree.files.has(old.path),
          ),
          added,
        ],
      }),
  };
  const team = new Team(run, resources, services);
  const dispatcher = new ToolDispatcher(run, { ...resources, team });
  const checkpoints = new Checkpoints({ ...run, workspace, team }, services);
  return { ...run, workspace, ownDatabase, team, dispatcher, checkpoints };
}
