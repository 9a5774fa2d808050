import { z } from "zod";
import { Refusal } from "../../platform/errors.ts";
import type { Stage } from "../../projects/stage/stage.ts";
import { brokenImportsNote } from "./broken-imports.ts";
import { fileStep } from "./steps.ts";
import { type ChangingTool, defineTool, type ToolDescription } from "./tool.ts";

const ANY_FILE = "any file";

type Arrangement = {
  path: string;
  changes: Record<string, Buffer | null>;
  scope?: string;
  moved?: Record<string, string>;
  done: string;
};

function emptyFoldersAt(path: string, stage: Stage): string[] {
  return [...stage.emptyFolders].filter((folder) => folder === path || folder.startsWith(`${path}/`));
}

/** A tool that moves or removes files. Every path is checked before anyone is asked to approve. */
function arrangingTool<Input extends z.ZodType>(
  tool: ToolDescription<Input>,
  arrange: (input: z.infer<Input>, stage: Stage) => Arrangement,
): ChangingTool<Input, "stage"> {
  return {
    ...tool,
    effect: "changes",
    uses: ["stage"],
    async preview(input, { stage }) {
      const { path, changes, scope } = arrange(input, stage);
      const lines = Object.entries(changes).map(
        ([file, bytes]) => `${bytes ? "+" : "-"}${stage.target(file).path}`,
      );
      return { path, scope, diff: lines.join("\n") };
    },
    async run(input, { stage }) {
      const { path, changes, moved, done } = arrange(input, stage);
      const before = stage.tree;
      await stage.change(changes);
      for (const folder of emptyFoldersAt(path, stage)) {
        stage.emptyFolders.delete(folder);
      }
      return { text: done + brokenImportsNote(before, stage.tree, moved), details: { path } };
    },
  };
}

function deletion(spelled: string, stage: Stage): Arrangement {
  const { path } = stage.read(spelled);
  return { path, changes: { [path]: null }, scope: ANY_FILE, done: `Deleted ${path}.` };
}

function move(source: string, destination: string, stage: Stage): Arrangement {
  const { path, bytes } = stage.read(source);
  const target = stage.target(destination);
  if (target.bytes) {
    throw new Refusal(`${target.path} exists. Choose another name, or delete it first.`);
  }
  return {
    path,
    changes: { [path]: null, [target.path]: bytes },
    moved: { [target.path]: path },
    scope: ANY_FILE,
    done: `Moved ${path} to ${target.path}.`,
  };
}

export const deleteTool = arrangingTool(
  {
    name: "Delete",
    description: "Delete one file. Lists the imports that this breaks.",
    input: z.object({ file_path: z.string() }),
    step: ({ file_path }) => fileStep("remove", file_path),
  },
  ({ file_path }, stage) => deletion(file_path, stage),
);

export const moveTool = arrangingTool(
  {
    name: "Move",
    description: "Move or rename one file. Lists the imports that this breaks, for you to update.",
    input: z.object({ from: z.string(), to: z.string() }),
    step: ({ from }) => fileStep("move", from),
  },
  ({ from, to }, stage) => move(from, to, stage),
);

export const deleteFile = arrangingTool(
  {
    name: "delete_file",
    description: "Delete one file, with the user's approval.",
    input: z.object({ path: z.string() }),
    step: ({ path }) => fileStep("remove", path),
  },
  ({ path }, stage) => deletion(path, stage),
);

export const moveFile = arrangingTool(
  {
    name: "move_file",
    description: "Move or rename one file, with the user's approval. Update its imports yourself.",
    input: z.object({ source: z.string(), destination: z.string() }),
    step: ({ source }) => fileStep("move", source),
  },
  ({ source, destination }, stage) => move(source, destination, stage),
);

export const deleteDirectory = arrangingTool(
  {
    name: "delete_directory",
    description: "Delete a folder and all that is in it, with the user's approval.",
    input: z.object({ path: z.string() }),
    step: ({ path }) => ({ verb: "remove", object: `the folder ${path}` }),
  },
  (input, stage) => {
    const path = stage.policy.readablePath(input.path);
    if (path === "") {
      throw new Refusal("The project's root can never be deleted. Name a folder inside it.");
    }
    // Hidden files count too, so that the policy refuses a folder that holds one.
    const files = [...stage.tree.files.keys()].filter((file) => file.startsWith(`${path}/`));
    if (files.length === 0 && emptyFoldersAt(path, stage).length === 0) {
      throw new Refusal(`${path} is not a folder. See what there is with list_dir.`);
    }
    return {
      path,
      changes: Object.fromEntries(files.map((file) => [file, null])),
      done: `Deleted ${path}/ (${files.length} files).`,
    };
  },
);

/** A folder may exist wherever a file inside it may. */
function folderAt(spelled: string, stage: Stage): string {
  const folder = stage.policy.readablePath(spelled);
  stage.target(`./${folder}/any-file`);
  return folder;
}

export const createDirectory = defineTool({
  name: "create_directory",
  description: "Make a folder. create_file makes the folders that it needs, and git keeps no empty one.",
  input: z.object({ path: z.string().min(1) }),
  step: ({ path }) => ({ verb: "make", object: `the folder ${path}` }),
  effect: "changes",
  uses: ["stage"],
  preview: async ({ path }, { stage }) => ({ path: folderAt(path, stage) }),
  async run({ path }, { stage }) {
    const folder = folderAt(path, stage);
    stage.emptyFolders.add(folder);
    return { text: `Made ${folder}/. It reaches the commit once it holds a file.` };
  },
});
