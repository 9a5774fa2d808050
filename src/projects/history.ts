import type { Commit } from "../api/projects.ts";
import type { Repository } from "./repository.ts";

export const RUN_TRAILER = "Stagewright-Run";

/** The line that `git revert` writes, and an undo too. */
const REVERTS = /^This reverts commit ([0-9a-f]{40})\b/m;
const MAX_SUBJECT_LENGTH = 72;
const MAX_DIFF_LENGTH = 2_000_000;
const FIELDS = ["%H", "%P", "%cI", "%an", `%(trailers:key=${RUN_TRAILER},valueonly,separator=%x20)`, "%B"];

/** A subject line from the first sentence, and the rest of the text as the body. */
export function commitMessage(text: string, runId?: string): string {
  const whole = text
    .replaceAll("\r\n", "\n")
    .replace(/^[#*\s-]+/, "")
    .trim();
  const [sentence = ""] = whole.split(/\n|(?<=[^\s.]{3}[.!?])\s/);
  const isLong = sentence.length > MAX_SUBJECT_LENGTH;
  const subject = isLong
    ? `${sentence.slice(0, MAX_SUBJECT_LENGTH - 1).replace(/[\s,;:]+\S*$/, "")}…`
    : sentence.replace(/\.$/, "");
  const rest = whole.slice(isLong ? subject.length - 1 : sentence.length).trim();
  const body = isLong ? `…${rest.replace(/^[\s,;:]+/, "")}` : rest;
  return [subject || "Update the app", body, runId && `${RUN_TRAILER}: ${runId}`]
    .filter(Boolean)
    .join("\n\n");
}

/** Commits from `start` backwards, newest first. */
export async function log(
  repository: Repository,
  start: string,
  most: number,
): Promise<Omit<Commit, "verification">[]> {
  const format = `--format=${FIELDS.join("%n")}`;
  const output = await repository.git(["log", "-z", `--max-count=${most}`, format, start, "--"]);
  return output
    .split("\0")
    .filter(Boolean)
    .map((entry) => {
      const [sha = "", parents = "", createdAt = "", author = "", runId = "", ...lines] = entry.split("\n");
      const message = lines.filter((line) => !line.startsWith(`${RUN_TRAILER}: `)).join("\n");
      return {
        sha,
        parent: parents.split(" ")[0] || null,
        message: message.trim(),
        author,
        runId: runId || null,
        undoes: REVERTS.exec(message)?.[1] ?? null,
        createdAt,
      };
    });
}

/** The first line of each commit's message. A commit that is gone has none. */
export async function subjectsOf(repository: Repository, commits: string[]): Promise<Map<string, string>> {
  const options = ["-z", "--no-walk", "--ignore-missing", "--format=%H %s"];
  const output =
    commits.length > 0 ? await repository.git(["log", ...options, ...new Set(commits), "--"]) : "";
  return new Map(output.split("\0").map((entry) => [entry.slice(0, 40), entry.slice(41)]));
}

/** The commit's changes as a unified diff, cut at a size that a browser can show. */
export async function diffOf(repository: Repository, commit: string): Promise<string> {
  const options = ["--format=", "--no-ext-diff", "--no-textconv", "--diff-merges=first-parent"];
  const diff = await repository.git(["show", ...options, commit, "--"]);
  return diff.length > MAX_DIFF_LENGTH
    ? `${diff.slice(0, MAX_DIFF_LENGTH)}\n[The diff is cut here. Clone the project to see all of it.]\n`
    : diff;
}
