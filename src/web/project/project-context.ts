import { createContext, use } from "react";
import type { Preferences, ProjectInfo, Run } from "../../api/client.ts";

export type OpenProject = {
  project: ProjectInfo;
  activeRun: Run | undefined;
  /** The shield, the mode and the profile. They hold until the user changes them. */
  choices: Preferences;
  choose(choices: Preferences): void;
  /** Starts a run with those choices. Every "Fix this" goes through it. */
  ask(prompt: string): Promise<Run>;
  /** True while the service doesn't answer. */
  isCutOff: boolean;
};

export const ProjectContext = createContext<OpenProject | undefined>(undefined);

export function useProject(): OpenProject {
  const open = use(ProjectContext);
  if (!open) {
    throw new Error("useProject was called outside a project's screen.");
  }
  return open;
}
