import { readFileSync } from "node:fs";

const BUILD_PROMPT = readFileSync(new URL("./prompts/build.md", import.meta.url), "utf8");
const PLAN_PROMPT = readFileSync(new URL("./prompts/plan.md", import.meta.url), "utf8");
const TEAM_PROMPT = readFileSync(new URL("./prompts/team.md", import.meta.url), "utf8");

const MAX_LISTED_FILES = 500;
const MAX_RECAP_LENGTH = 600;

export type EarlierRun = { prompt: string; outcome: string };

export type Situation = {
  prompt: string;
  isNew: boolean;
  files: string[];
  /** Oldest first. */
  earlierRuns: EarlierRun[];
  /** Set when the stage starts from an unfinished run's work. */
  draft?: { changed: string[]; conflicts: string[] };
};

type Setting = {
  templateNotes: string[];
  mode: "build" | "plan";
  skills: { name: string; description: string }[];
  role: string | null;
  roles: ReadonlyMap<string, { description: string; prompt: string }>;
};

/** Holds nothing of one run, so that it stays in the prompt cache from one to the next. */
export function systemPrompt({ templateNotes, mode, skills, role, roles }: Setting): string {
  const skillLines = skills.map(({ name, description }) => `- ${name}: ${description}\n`).join("");
  const roleLines = [...roles].map(([name, { description }]) => `- ${name}: ${description}\n`).join("");
  const sections = [
    BUILD_PROMPT,
    `# The template\n\n${templateNotes.join("\n")}\n`,
    skillLines && `# Skills\n\nRead one with load_skill when it fits the work.\n\n${skillLines}`,
    mode === "plan" && PLAN_PROMPT,
    role && `${TEAM_PROMPT}\n${roleLines}\nYou are the ${role}. ${roles.get(role)?.prompt}\n`,
  ];
  return sections.filter(Boolean).join("\n");
}

function shortened(text: string): string {
  const line = text.replace(/\s+/g, " ");
  return line.length > MAX_RECAP_LENGTH ? `${line.slice(0, MAX_RECAP_LENGTH)}…` : line;
}

function draftNote({ changed, conflicts }: NonNullable<Situation["draft"]>): string {
  const note = `An earlier attempt at this request was left unfinished. Its work is in place, in: ${changed.join(", ")}. Check it and finish it.`;
  return conflicts.length === 0
    ? note
    : `${note}\nSomeone else has since changed ${conflicts.join(", ")}. Read these, keep what both sides meant, and remove any conflict markers.`;
}

export function taskMessage({ prompt, isNew, files, earlierRuns, draft }: Situation): string {
  const unlisted = files.length > MAX_LISTED_FILES ? ["(and more: use Glob)"] : [];
  const recaps = earlierRuns.map(
    (run) => `- Asked: ${shortened(run.prompt)}\n  Result: ${shortened(run.outcome)}`,
  );
  const sections = {
    project_files: [...files.slice(0, MAX_LISTED_FILES), ...unlisted].join("\n"),
    earlier_runs: recaps.join("\n"),
    unfinished_work: draft ? draftNote(draft) : "",
  };
  const context = Object.entries(sections)
    .filter(([, text]) => text !== "")
    .map(([tag, text]) => `<${tag}>\n${text}\n</${tag}>`);
  const lead = isNew
    ? "This is a new app. The user's request:"
    : "This app exists already. The user's request:";
  return [...context, lead, prompt].join("\n\n");
}
