import { readFileSync } from "node:fs";

const BUILD_PROMPT = readFileSync(new URL("./prompts/build.md", import.meta.url), "utf8");
const PLAN_PROMPT = readFileSync(new URL("./prompts/plan.md", import.meta.url), "utf8");
const TEAM_PROMPT = readFileSync(new URL("./prompts/team.md", import.meta.url), "utf8");

export const BRIEFING_HEADING = "# Your briefing for this run";

const MAX_LIST_LENGTH = 8000;
const MAX_RECAP_LENGTH = 600;

/** `isWhole`: its outcome is the plan that the user is still working on. */
export type EarlierRun = { prompt: string; outcome: string; isWhole?: boolean };

/** `ranked` has the app's own source files, the likeliest to matter first. `files` are the first of those that fit. */
export type Digest = {
  instructions: string;
  lacking: string;
  schema: string;
  routes: string;
  files: { path: string; text: string }[];
  ranked: string[];
};

export type Situation = {
  prompt: string;
  isNew: boolean;
  files: string[];
  digest: Digest;
  /** Files and folders that the owner keeps from agents. */
  locked: string[];
  /** What the user said in the runs that this one continues. */
  said: string[];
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

/** Some clients keep only the first 2 KB of these, so the rules come with the first result instead. */
export function externalInstructions(prompt: string): string {
  const lead =
    "Work with this server's tools alone: the project is not on your disk. Nothing is saved until the finishing tool, builder_done or task_complete, passes. The result of your first call also holds the project's files, its schema and the rules: begin with a Glob or another call that only reads.";
  return `${lead}\n\n# The user's request\n\n${prompt}`;
}

export function unusableToolsNote(names: string[]): string {
  return names.length > 0
    ? `This service has no key for ${names.join(" or ")}, so don't call ${names.length > 1 ? "them" : "it"}.`
    : "";
}

function fileList(files: string[], { ranked }: Digest): string {
  let room = MAX_LIST_LENGTH;
  const listed = [...new Set([...ranked, ...files])].filter((path) => {
    room -= path.length + 1;
    return room >= 0;
  });
  const unlisted = files.length - listed.length;
  return [...listed.sort(), ...(unlisted > 0 ? [`(and ${unlisted} more: use Glob)`] : [])].join("\n");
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

export function taskMessage({
  prompt,
  isNew,
  files,
  digest,
  locked,
  said,
  earlierRuns,
  draft,
}: Situation): string {
  const recaps = earlierRuns.map(
    (run) =>
      `- Asked: ${shortened(run.prompt)}\n  Result: ${run.isWhole ? run.outcome : shortened(run.outcome)}`,
  );
  const sections = {
    project_files: fileList(files, digest),
    unlike_the_template: digest.lacking,
    database_schema: digest.schema,
    routes: digest.routes,
    likely_files: digest.files.map(({ path, text }) => `<file path="${path}">\n${text}\n</file>`).join("\n"),
    owners_standing_instructions: digest.instructions,
    locked_by_the_owner: locked.join("\n"),
    earlier_runs: recaps.join("\n"),
    unfinished_work: draft ? draftNote(draft) : "",
    user_has_already_said: said.join("\n"),
  };
  const context = Object.entries(sections)
    .filter(([, text]) => text !== "")
    .map(([tag, text]) => `<${tag}>\n${text}\n</${tag}>`);
  const lead = isNew
    ? "This is a new app. The user's request:"
    : "This app exists already. The user's request:";
  return [...context, lead, prompt].join("\n\n");
}
