import { z } from "zod";
import { inWords } from "../../../api/step-words.ts";
import { Refusal } from "../../../platform/errors.ts";
import { skillsWith } from "../../../platform/policy/skills.ts";
import { excerpt } from "../listing.ts";
import { defineTool } from "../tool.ts";

const MAX_SKILL_LENGTH = 60_000;

export const loadSkill = defineTool({
  name: "load_skill",
  description: "Read one of the skills that your instructions list.",
  input: z.object({ name: z.string().max(100) }),
  step: ({ name }) => ({ verb: "read", object: `the guide to ${inWords(name)}` }),
  effect: "reads",
  uses: ["skills", "stage"],
  async run({ name }, { skills, stage }) {
    const all = skillsWith(skills, stage.tree.files);
    const skill = all.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
    if (!skill) {
      throw new Refusal(
        `There is no skill "${name}". Use one of: ${all.map((other) => other.name).join(", ")}.`,
      );
    }
    const where = skill.folder ? `\n\nFiles that it mentions are in ${skill.folder}/.` : "";
    return { text: excerpt(skill.body, MAX_SKILL_LENGTH) + where };
  },
});
