import { toFindings, verdictOf } from "../../rls/faults.ts";
import type { Finding, SqlCheckResult, SqlFile } from "../../rls/index.ts";

const CONDITION = "This holds if the files that have no version were run on your database.";

const isLeak = ({ severity, code, likelyIntended }: Finding): boolean =>
  severity === "error" && code !== "broken" && !likelyIntended;

/**
 * SQL that lies among the migrations with no version was likely pasted into the dashboard. Adds the leaks that it
 * brings when it is applied last. What it mends doesn't count, since it may never have run.
 */
export async function withRunByHand(
  result: SqlCheckResult,
  files: SqlFile[],
  unversioned: SqlFile[],
  check: (files: SqlFile[]) => Promise<SqlCheckResult>,
): Promise<SqlCheckResult> {
  if (unversioned.length === 0 || result.unfinished) {
    return result;
  }
  const known = new Set(result.findings.filter(isLeak).map(({ object }) => object));
  const added = (await check([...files, ...unversioned])).findings
    .filter((finding) => isLeak(finding) && !known.has(finding.object))
    // A migration with its fix would fail on a database that lacks the object.
    .map(({ fixTried: _, ...finding }) => ({ ...finding, message: `${finding.message} ${CONDITION}` }));
  const findings = toFindings([...result.findings, ...added]);
  return { ...result, findings, verdict: verdictOf(findings) };
}
