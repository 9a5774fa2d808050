import { RequestError } from "../errors.ts";
import type { Project } from "./projects.ts";
import { Tree } from "./tree.ts";

export async function commitNamed(project: Project, ref: string): Promise<string> {
  const commit = await project.repository.resolve(ref);
  if (!commit) {
    const message = `This project has no commit "${ref}". List them with GET /v1/projects/{id}/commits.`;
    throw new RequestError(404, "commit_not_found", message);
  }
  return commit;
}

/** The committed files at `ref`, or at head. There are none before the first commit. */
export async function filesAt(project: Project, ref?: string): Promise<Tree> {
  const commit = ref ? await commitNamed(project, ref) : await project.repository.head();
  return commit ? project.repository.tree(commit) : new Tree();
}
