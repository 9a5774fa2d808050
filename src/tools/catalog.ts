import type { Policy } from "../policy/policy.ts";
import { askHuman } from "./ask-human.ts";
import { authPattern } from "./auth-pattern.ts";
import { builderDone } from "./builder-done.ts";
import { dbMigrate } from "./db-migrate.ts";
import { edit } from "./edit.ts";
import { glob } from "./glob.ts";
import { grep } from "./grep.ts";
import { npmInstall } from "./npm-install.ts";
import { read } from "./read.ts";
import type { Tool } from "./tool.ts";
import { write } from "./write.ts";

const TOOLS: Tool[] = [
  glob,
  grep,
  read,
  edit,
  write,
  askHuman,
  npmInstall,
  dbMigrate,
  authPattern,
  builderDone,
];

/** Each profile's tools. A name that is no tool stops the service at start, not a run later. */
export function toolsByProfile(profiles: Policy["profiles"]): ReadonlyMap<string, Tool[]> {
  const find = (profile: string, name: string) => {
    const tool = TOOLS.find((candidate) => candidate.name === name);
    if (!tool) {
      const known = TOOLS.map((candidate) => candidate.name).join(", ");
      throw new Error(`The profile "${profile}" in profiles.json lists "${name}". Use only: ${known}.`);
    }
    return tool;
  };
  return new Map(
    Object.entries(profiles).map(([profile, { tools }]) => [
      profile,
      tools.map((name) => find(profile, name)),
    ]),
  );
}
