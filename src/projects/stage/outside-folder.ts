import { lstat, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../../platform/errors.ts";
import type { WritePolicy } from "../../platform/policy/write-policy.ts";
import { Tree } from "../tree.ts";
import { Stage } from "./stage.ts";

/** A folder that the operator listed, as a stage that can only be read. Links and hidden files are not in it. */
export async function readOutsideFolder(root: string, policy: WritePolicy): Promise<Stage> {
  const { maxFiles, maxFileBytes, maxStageBytes } = policy.limits;
  const files: [string, Buffer][] = [];
  let total = 0;

  async function visit(prefix: string): Promise<void> {
    for (const name of await readdir(join(root, prefix))) {
      const path = prefix + name;
      const found =
        policy.isHidden(path) || name === "node_modules" ? undefined : await lstat(join(root, path));
      if (found?.isDirectory()) {
        await visit(`${path}/`);
      } else if (found?.isFile() && found.size <= maxFileBytes) {
        total += found.size;
        if (total > maxStageBytes || files.length >= maxFiles) {
          throw new Refusal(
            `${root} holds more than a project may. Ask the operator to list a smaller folder.`,
          );
        }
        files.push([path, await readFile(join(root, path))]);
      }
    }
  }
  await visit("");
  return Stage.readOnly(new Tree(files), policy);
}
