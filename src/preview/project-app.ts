import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { App, AppBackend } from "./app.ts";

export type AppFor = (project: Project, tree: Tree) => Promise<App>;

/** A tree remembers its id and what was read from it, so each request must get the same one. */
const visibleTrees = new WeakMap<Tree, Tree>();

function withoutHidden({ policy }: Project, tree: Tree): Tree {
  const hidden = [...tree.files.keys()].filter(policy.isHidden);
  return hidden.length > 0 ? tree.with(Object.fromEntries(hidden.map((path) => [path, null]))) : tree;
}

/** Hidden files are left out, so that no import can carry a pushed `.env` into a page or a fault. */
export function projectApp(project: Project, tree: Tree, backend?: AppBackend): App {
  const visible = visibleTrees.get(tree) ?? withoutHidden(project, tree);
  visibleTrees.set(tree, visible);
  return {
    projectId: project.id,
    template: project.template,
    tree: visible,
    backend,
  };
}
