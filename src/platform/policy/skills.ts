import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { messageOf, undefinedIfMissing } from "../errors.ts";

const FRONT_MATTER = /^---[ \t]*\n(.{0,8000}?)\n---[ \t]*(?:\n|$)/s;
const PROJECT_SKILL = /^((?:\.claude\/|\.agents\/|\.stagewright\/)?skills\/([^/]+))\/skill\.md$/i;
const MAX_PROJECT_SKILLS = 50;

const headerSchema = z.object({
  name: z.string().max(64).optional(),
  description: z.string().trim().min(1).max(1024),
});

/** `folder` is set for a project's skill, whose other files the agent can read. */
export type Skill = { name: string; description: string; body: string; folder?: string };

function parseSkill(folderName: string, bytes: Uint8Array): Skill {
  const text = new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
  const [frontMatter = "", yaml = ""] = FRONT_MATTER.exec(text) ?? [];
  const header = headerSchema.safeParse(parseYaml(yaml, { schema: "failsafe", logLevel: "error" }));
  if (!header.success) {
    throw new Error("it must begin with `name` and `description` between two lines of ---");
  }
  const { name = folderName, description } = header.data;
  return { name, description: description.replace(/\s+/g, " "), body: text.slice(frontMatter.length).trim() };
}

/** The skills under `skills/` of each folder. A later one replaces an earlier one of its name. */
export async function loadSkills(...policyDirs: string[]): Promise<Skill[]> {
  const skills = new Map<string, Skill>();
  for (const dir of policyDirs.map((policyDir) => join(policyDir, "skills"))) {
    const paths = (await readdir(dir, { recursive: true }).catch(undefinedIfMissing)) ?? [];
    for (const path of paths.filter((entry) => /^[^\\/]+[\\/]skill\.md$/i.test(entry)).sort()) {
      try {
        const skill = parseSkill(path.split(/[\\/]/)[0] ?? "", await readFile(join(dir, path)));
        skills.set(skill.name, skill);
      } catch (error) {
        throw new Error(`${join(dir, path)} is not a skill: ${messageOf(error)}.`);
      }
    }
  }
  return [...skills.values()];
}

/** The operator's skills and the project's own. A broken one is listed with its fault, and stops no run. */
export function skillsWith(operators: Skill[], files: ReadonlyMap<string, Uint8Array>): Skill[] {
  const own = [...files].filter(([path]) => PROJECT_SKILL.test(path)).slice(0, MAX_PROJECT_SKILLS);
  const parsed = own.map(([path, bytes]): Skill => {
    const [, folder = "", name = ""] = PROJECT_SKILL.exec(path) ?? [];
    try {
      return { ...parseSkill(name, bytes), folder };
    } catch (error) {
      const fault = `Unusable: ${path} is not a skill (${messageOf(error).split("\n")[0]}).`;
      return { name, description: fault, body: fault };
    }
  });
  return [...new Map([...operators, ...parsed].map((skill) => [skill.name, skill])).values()];
}
