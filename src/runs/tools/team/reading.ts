import { isAbsolute, relative, resolve, sep } from "node:path";
import { z } from "zod";
import { Refusal } from "../../../platform/errors.ts";
import { readOutsideFolder } from "../../../projects/stage/outside-folder.ts";
import type { Stage } from "../../../projects/stage/stage.ts";
import { showMedia } from "../file-text.ts";
import { grep } from "../grep.ts";
import { listing } from "../listing.ts";
import { lineRange } from "../read.ts";
import { lookingStep } from "../steps.ts";
import { defineTool, type ToolContext } from "../tool.ts";

const MAX_ENTRIES = 500;

const path = z
  .string()
  .max(1000)
  .describe("Relative to the project root, or absolute in a folder that the operator shares");

/** The project, or an outside folder that the operator lists and the user approves for this run. */
async function locate(
  tool: string,
  spelled: string,
  context: ToolContext<"stage" | "project" | "policy" | "user">,
): Promise<{ stage: Stage; path: string }> {
  if (!isAbsolute(spelled)) {
    return { stage: context.stage, path: spelled };
  }
  // They are the operator's, and an account must not be able to approve itself into them.
  const outsideFolders = context.project.accountId ? [] : context.policy.files.outsideFolders;
  const within = (folder: string) => relative(folder, resolve(spelled)).split(sep);
  const folder = outsideFolders.find(
    (listed) => within(listed)[0] !== ".." && !isAbsolute(within(listed).join(sep)),
  );
  if (!folder) {
    const shared = outsideFolders.length > 0 ? `, or one in ${outsideFolders.join(", ")}` : "";
    throw new Refusal(`That path is outside the project. Give one relative to its root${shared}.`);
  }
  await context.user.approveOnce(tool, { path: spelled }, { path: folder });
  return { stage: await readOutsideFolder(folder, context.stage.policy), path: within(folder).join("/") };
}

export const readFile = defineTool({
  name: "read_file",
  description: "Read a text file, a PDF or an image. Each line starts with its number and a tab.",
  input: z.object({ path, ...lineRange }),
  step: lookingStep,
  effect: "reads",
  uses: ["stage", "project", "policy", "user", "conversions"],
  async run({ path: spelled, ...range }, context) {
    const place = await locate("read_file", spelled, context);
    return showMedia(place.stage.read(place.path), range, context);
  },
});

export const listDir = defineTool({
  name: "list_dir",
  description: "List what one folder holds. Folders end in a slash.",
  input: z.object({ path: path.optional() }),
  step: lookingStep,
  effect: "reads",
  uses: ["stage", "project", "policy", "user"],
  async run(input, context) {
    const { stage, path: spelled } = await locate("list_dir", input.path ?? "", context);
    const folder = stage.policy.readablePath(spelled);
    const prefix = folder && `${folder}/`;
    const made = [...stage.emptyFolders]
      .map((empty) => `${empty}/`)
      .filter((empty) => empty.startsWith(prefix));
    const paths = [...(made.length > 0 ? stage.list() : stage.list(folder)), ...made];
    const names = paths.flatMap(
      (entry) => (entry.startsWith(prefix) && /^[^/]+\/?/.exec(entry.slice(prefix.length))?.[0]) || [],
    );
    return {
      text:
        listing([...new Set(names)].sort(), MAX_ENTRIES, "Use search_files.") ||
        `${folder} has nothing in it.`,
    };
  },
});

export const searchFiles = defineTool({
  ...grep,
  name: "search_files",
  uses: ["stage", "project", "policy", "user", "searches"],
  async run(query, context) {
    const { stage, path: inner } = await locate("search_files", query.path ?? "", context);
    return grep.run({ ...query, path: inner }, { ...context, stage });
  },
});
