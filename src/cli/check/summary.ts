import type { Coverage } from "../../api/gaps.ts";
import { describeFault } from "../../gates/describe-report.ts";
import { type Fault, type GateReport, wasNotJudged } from "../../gates/report.ts";

export type Verdict = "verified" | "unverified" | "faults" | "not_judged";

export const EXIT_CODES: Record<Verdict, number> = { verified: 0, unverified: 0, faults: 1, not_judged: 3 };

export const HEADLINES: Record<Verdict, string> = {
  verified: "Verified.",
  unverified: "No fault was found, but part of the code never ran.",
  faults: "The app has faults.",
  not_judged: "Not judged: a check could not be made.",
};

export function verdictOf(report: GateReport): Verdict {
  if (!report.passed) {
    return wasNotJudged(report) ? "not_judged" : "faults";
  }
  const isLacking = report.gaps.some(({ kind }) => kind === "skipped" || kind === "incomplete");
  return isLacking ? "not_judged" : report.verified ? "verified" : "unverified";
}

export function coverageInWords({ pages, dataCalls }: Coverage): string {
  return `${pages.ran} of ${pages.total} pages and ${dataCalls.ran} of ${dataCalls.total} data calls ran.`;
}

export function summaryOf(report: GateReport): string {
  const { results, gaps, coverage } = report;
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [[title, ...lines].join("\n")] : [];
  const old = results.flatMap(({ oldFaults = [] }) => oldFaults).length;
  return [
    ...results.flatMap(({ gate, faults }) =>
      section(
        `${gate}:`,
        faults.map((fault) => describeFault({ ...fault, id: undefined })),
      ),
    ),
    ...section(
      "Not checked:",
      gaps.map(({ message }) => `- ${message}`),
    ),
    [
      HEADLINES[verdictOf(report)],
      coverage && coverageInWords(coverage),
      old > 0 && `Faults that the base has too: ${old}.`,
    ]
      .filter(Boolean)
      .join(" "),
  ].join("\n\n");
}

/** As a Run gives these fields, without the pictures. */
export function jsonOf(report: GateReport): object {
  const plain = ({ image: _, ...fault }: Fault) => fault;
  const { verified, gaps, coverage = null, results } = report;
  const gates = results.map(({ pictures: _, faults, ...result }) => ({
    ...result,
    faults: faults.map(plain),
  }));
  return { verdict: verdictOf(report), verified, gaps, coverage, gates };
}
