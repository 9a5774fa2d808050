import type { Finding, Verdict } from "./schemas.ts";

/** A finding, with what was measured. New evidence about an old fault means that it got worse. */
export interface Fault extends Finding {
  evidence?: string[];
  /** The objects whose probes showed it. Absent if the catalog did. */
  involves?: string[];
}

/** Ends a check early: the SQL can't be applied, so there is nothing to probe. */
export class Unappliable extends Error {
  readonly finding: Finding;

  constructor(finding: Finding) {
    super(finding.message);
    this.finding = finding;
  }
}

const SEVERITIES: Finding["severity"][] = ["error", "review", "warning"];

/** Turns the faults that the history already had into warnings. `formerName` follows renames. */
export function excuseOldFaults(
  now: Fault[],
  before: Fault[],
  formerName: (name: string) => string,
): Fault[] {
  const old = Map.groupBy(
    before.filter((fault) => fault.severity !== "warning"),
    (fault) => fault.object,
  );
  return now.map((fault) => {
    const earlier = old.get(formerName(fault.object)) ?? [];
    const known = earlier
      .filter(({ code }) => code === fault.code)
      .flatMap(({ evidence }) => evidence ?? [""]);
    // Nothing is worse than no RLS, so any policy on such a table is a step forward.
    const wasOpen = /_leak$/.test(fault.code) && earlier.some(({ code }) => code === "rls_off");
    const isOld = wasOpen || (fault.evidence ?? [""]).every((item) => known.includes(item));
    return isOld && fault.severity !== "warning" ? excuse(fault) : fault;
  });
}

export function excuse(fault: Fault): Fault {
  const message = `Already in the history: ${fault.message}`;
  return { ...fault, inHistory: true, ...(fault.severity !== "warning" && { severity: "warning", message }) };
}

/** Leaks come first, then what looks intended, what needs review, and warnings. */
export function toFindings(faults: Fault[]): Finding[] {
  const unique = new Map(
    faults.map(({ evidence: _, involves: __, ...finding }) => [
      `${finding.object} ${finding.message}`,
      finding,
    ]),
  );
  const rank = ({ severity, likelyIntended }: Finding): number =>
    2 * SEVERITIES.indexOf(severity) + Number(!!likelyIntended);
  return [...unique.values()].sort((a, b) => rank(a) - rank(b));
}

export function verdictOf(findings: Finding[]): Verdict {
  if (findings.some(({ severity }) => severity === "error")) {
    return "reject";
  }
  return findings.some(({ severity }) => severity === "review") ? "review" : "accept";
}
