import type { StepWords } from "../../api/step-words.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import { createDirectory, deleteDirectory, deleteFile, deleteTool, moveFile, moveTool } from "./arranging.ts";
import { askHuman } from "./ask-human.ts";
import { authPattern } from "./auth-pattern.ts";
import { builderDone } from "./builder-done.ts";
import { dbMigrate } from "./db-migrate.ts";
import { edit } from "./edit.ts";
import { generateImage } from "./generate-image.ts";
import { getConsoleLogs } from "./get-console-logs.ts";
import { glob } from "./glob.ts";
import { grep } from "./grep.ts";
import { npmInstall } from "./npm-install.ts";
import { read, readMedia } from "./read.ts";
import { searchPexels } from "./search-pexels.ts";
import { toolStep } from "./steps.ts";
import { bash } from "./studio/bash.ts";
import { loadSkill } from "./studio/load-skill.ts";
import { notebookEdit } from "./studio/notebook-edit.ts";
import { webFetch } from "./studio/web-fetch.ts";
import { webSearch } from "./studio/web-search.ts";
import { takeScreenshot } from "./take-screenshot.ts";
import { askUser } from "./team/ask-user.ts";
import { editDocument, readDocument, writeDocument } from "./team/documents.ts";
import { executeCommand } from "./team/execute-command.ts";
import { listDir, readFile, searchFiles } from "./team/reading.ts";
import { askAgent, handoffToAgent, taskComplete } from "./team/teamwork.ts";
import { teamWebFetch } from "./team/web-fetch.ts";
import { createFile, editFile } from "./team/writing.ts";
import type { Tool } from "./tool.ts";
import { write } from "./write.ts";

const TOOLS: Tool[] = [
  ...[glob, grep, read, edit, write, deleteTool, moveTool],
  ...[
    askHuman,
    searchPexels,
    npmInstall,
    dbMigrate,
    authPattern,
    builderDone,
    takeScreenshot,
    getConsoleLogs,
    generateImage,
  ],
  ...[bash, notebookEdit, webFetch, webSearch, loadSkill],
  ...[
    readFile,
    listDir,
    searchFiles,
    createFile,
    editFile,
    createDirectory,
    deleteFile,
    moveFile,
    deleteDirectory,
  ],
  ...[
    executeCommand,
    teamWebFetch,
    readDocument,
    writeDocument,
    editDocument,
    askUser,
    askAgent,
    handoffToAgent,
    taskComplete,
  ],
];

export const TOOL_NAMES = TOOLS.map(({ name }) => name);

const MAX_STEP_LENGTH = 160;

/** What a call does, in its tool's own words. Of an outside tool, or with wrong arguments, only the name is known. */
export function stepOf(name: string, input: unknown, diff?: string): StepWords {
  const tool = TOOLS.find((candidate) => candidate.name === name);
  const parsed = tool?.input.safeParse(input);
  const step = tool && parsed?.success ? tool.step(parsed.data, diff) : toolStep(name);
  return { ...step, object: step.object.slice(0, MAX_STEP_LENGTH).toWellFormed() };
}

export type Profile = Omit<Policy["profiles"][string], "tools"> & {
  tools: Tool[];
  /** Empty unless the profile has a `firstRole`. A role gets those of its tools that the profile has. */
  roles: ReadonlyMap<string, Policy["roles"][string]>;
};

function toolNamed(name: string, owner: string): Tool {
  const tool = TOOLS.find((candidate) => candidate.name === name);
  if (!tool) {
    throw new Error(`${owner} lists "${name}". Use only: ${TOOL_NAMES.join(", ")}.`);
  }
  return tool;
}

/** The profiles with their tools. A name that stands for nothing stops the service at start, not a run later. */
export function resolveProfiles({
  profiles,
  roles,
}: Pick<Policy, "profiles" | "roles">): ReadonlyMap<string, Profile> {
  for (const [role, { tools }] of Object.entries(roles)) {
    for (const name of tools) {
      toolNamed(name, `The role "${role}" in roles.json`);
    }
  }
  const resolved = Object.entries(profiles).map(([name, profile]): [string, Profile] => {
    const owner = `The profile "${name}" in profiles.json`;
    const missingRole = Object.values(profile.firstRole ?? {}).find((role) => !Object.hasOwn(roles, role));
    if (missingRole) {
      throw new Error(`${owner} begins with the role "${missingRole}". Add it to roles.json.`);
    }
    for (const tool of Object.keys(profile.approvals)) {
      toolNamed(tool, owner);
    }
    const tools = profile.tools
      .map((tool) => toolNamed(tool, owner))
      .map((tool) => (tool === read && profile.readsMedia ? readMedia : tool));
    return [name, { ...profile, tools, roles: new Map(profile.firstRole ? Object.entries(roles) : []) }];
  });
  return new Map(resolved);
}
