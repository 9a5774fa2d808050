import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { App, AppBackend } from "./app.ts";

export type AppFor = (project: Project, tree: Tree) => Promise<App>;

/** Hidden files are left out, so that no import can carry a pushed `.env` into a page or a fault. */
export function projectApp(project: Project, tree: Tree, backend?: AppBackend): App {
  const hidden = [...tree.files.keys()].filter(project.policy.isHidden);
  return {
    projectId: project.id,
    template: project.template,
    tree: hidden.length > 0 ? tree.with(Object.fromEntries(hidden.map((path) => [path, null]))) : tree,
    backend,
  };
}
