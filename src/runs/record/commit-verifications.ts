import type { Commit } from "../../api/projects.ts";
import type { CommitChecks } from "../../gates/map/commit-checks.ts";
import type { RunRecords } from "./records.ts";

type Logged = Omit<Commit, "verification">;

/** The one answer to whether a commit is verified. A run whose process died just after its commit has it in its record alone. */
export async function withVerifications(
  projectId: string,
  commits: Logged[],
  { commitChecks, records }: { commitChecks: CommitChecks; records: RunRecords },
): Promise<Commit[]> {
  const stored = await commitChecks.verificationsOf(
    projectId,
    commits.map(({ sha }) => sha),
  );
  async function ofRun({ sha, runId }: Logged): Promise<Commit["verification"]> {
    const run = runId ? await records.find(runId) : undefined;
    const { verified = false, gaps = [], coverage = null } = run?.progress ?? {};
    return run?.projectId === projectId && run.progress.commit === sha ? { verified, gaps, coverage } : null;
  }
  const all: Commit[] = [];
  for (const commit of commits) {
    all.push({ ...commit, verification: stored.get(commit.sha) ?? (await ofRun(commit)) });
  }
  return all;
}
