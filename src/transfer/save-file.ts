import type { SaveResult } from "../api/projects.ts";
import { syntaxFaults } from "../gates/syntax.ts";
import { RequestError } from "../platform/errors.ts";
import type { Project } from "../projects/projects.ts";
import { isBinary } from "../projects/stage/text-file.ts";
import { commitOnHead, filesAt } from "../projects/versions.ts";
import { checkNoSecrets } from "./no-secrets.ts";

type Save = { path: string; content: Buffer; base?: string };

/** A person's own change to one file. It passes the write policy, and no gates. */
export async function saveFile(
  project: Project,
  { path: spelled, content, base }: Save,
): Promise<SaveResult> {
  const { policy } = project;
  const plain = policy.writablePath(spelled);
  checkNoSecrets([[plain, content]]);
  const opened = base ? await filesAt(project, base) : undefined;

  const commit = await commitOnHead(project, `Edit ${plain}`, (head) => {
    const path = head.files.has(spelled) ? spelled : plain;
    if (opened && head.changesSince(opened).some((change) => change.path === path)) {
      const message = `${path} changed after you opened it. Copy your edit, reload the file and make the edit again.`;
      throw new RequestError(409, "file_changed", message);
    }
    policy.checkNoClash(head.files, path);
    const tree = head.with({ [path]: content });
    policy.checkSize(tree.files);
    return tree;
  });
  const faults = isBinary(content) ? [] : await syntaxFaults(plain, content.toString());
  return { commit, syntaxErrors: faults.map(({ line, message }) => ({ line, message })) };
}
