import { RequestError } from "../platform/errors.ts";
import { Turns } from "../platform/store/turns.ts";
import { requestAuthor } from "./author.ts";
import { type Project, treeAt } from "./projects.ts";
import { Tree } from "./tree.ts";

// Changes that raced would each be committed again for every other one that won.
const headChanges = new Turns();

export async function commitNamed(project: Project, ref: string): Promise<string> {
  const commit = await project.repository.resolve(ref);
  if (!commit) {
    const message = `This project has no commit "${ref}".`;
    throw new RequestError(404, "commit_not_found", message, "List them with GET /v1/projects/{id}/commits.");
  }
  return commit;
}

export async function requireHead(project: Project): Promise<string> {
  const head = await project.repository.head();
  if (!head) {
    throw new RequestError(409, "no_commit", "This project has no commit yet. Finish a run first.");
  }
  return head;
}

/** The committed files at `ref`, or at head. There are none before the first commit. */
export async function filesAt(project: Project, ref?: string): Promise<Tree> {
  const commit = ref ? await commitNamed(project, ref) : await project.repository.head();
  return commit ? project.repository.tree(commit) : new Tree();
}

/**
 * Commits a change that is made from head, and makes it again if main moves meanwhile.
 * Gives null when the change leaves the files as they are.
 */
export function commitOnHead(
  project: Project,
  message: string,
  change: (head: Tree) => Tree | Promise<Tree>,
): Promise<string | null> {
  const author = requestAuthor.getStore();
  return headChanges.take(project.repository.dir, async () => {
    for (;;) {
      const parent = await project.repository.head();
      const before = await treeAt(project, parent);
      const tree = await change(before);
      if (tree.changesSince(before).length === 0) {
        return null;
      }
      const commit = await project.repository.commit({ parent, tree, message, author });
      if (commit) {
        return commit;
      }
    }
  });
}
