// The report as the agent reads it.
import { oldFaultsNote } from "./old-faults.ts";
import { type Fault, type GateReport, type GateResult, wasNotJudged } from "./report.ts";

const MAX_FAULTS_DESCRIBED = 40;
const MAX_WARNINGS_DESCRIBED = 8;

export function describeFault({ file, line, route, message, steps, reply, id }: Fault): string {
  const place = [route && `route ${route}`, file && (line ? `${file}:${line}` : file)]
    .filter(Boolean)
    .join(", ");
  return [
    `- ${place ? `${place}: ` : ""}${message}`,
    reply && `  The backend's reply: ${reply}`,
    steps && `  Steps: ${JSON.stringify(steps)}`,
    id && `  Fault id: ${id}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function remarks({ results, gaps }: GateReport): string[] {
  const skipped = results
    .filter(({ status }) => status === "skipped")
    .map(({ gate, note }) => `Skipped ${gate}: ${note}`);
  // A gate that was not judged has said so in its fault.
  const otherGaps = gaps.filter(({ kind }) => kind !== "skipped" && kind !== "not_judged");
  const old = results.flatMap(({ oldFaults }) => (oldFaults ? oldFaultsNote(oldFaults) : []));
  const warnings = results.flatMap((result) => result.warnings ?? []).slice(0, MAX_WARNINGS_DESCRIBED);
  const journeys = results
    .flatMap((result) => result.journeys ?? [])
    .map(({ file, change }) => `${file} was ${change}.`);
  return [
    ...skipped,
    ...otherGaps.map(({ message }) => message),
    ...old,
    ...journeys,
    ...(warnings.length > 0 ? [["Warnings:", ...warnings.map(describeFault)].join("\n")] : []),
  ];
}

function sectionsOf(results: GateResult[]): string[] {
  const sections: string[] = [];
  const said = new Set<string>();
  for (const { gate, faults } of results) {
    // The compiler repeats what the import check and the bundler found, in other words.
    const isRepeat = (fault: Fault) =>
      said.has(describeFault(fault)) || (gate === "types" && said.has(`${fault.file}:${fault.line}`));
    const fresh = faults.filter((fault) => !isRepeat(fault));
    for (const fault of fresh) {
      said.add(describeFault(fault));
      if (gate === "imports" || gate === "bundle") {
        said.add(`${fault.file}:${fault.line}`);
      }
    }
    if (fresh.length > 0) {
      const more =
        fresh.length > MAX_FAULTS_DESCRIBED ? [`- and ${fresh.length - MAX_FAULTS_DESCRIBED} more`] : [];
      sections.push(
        [`${gate}:`, ...fresh.slice(0, MAX_FAULTS_DESCRIBED).map(describeFault), ...more].join("\n"),
      );
    }
  }
  return sections;
}

export function describeReport(report: GateReport, finishingTool = "builder_done"): string {
  const { passed, results } = report;
  if (passed) {
    const names = results.filter(({ status }) => status === "passed").map(({ gate }) => gate);
    return [`Checks passed: ${names.join(", ")}.`, ...remarks(report)].join("\n");
  }
  const failed = results.filter(({ status }) => status === "failed");
  const advice = failed.some(({ faults }) => faults.some(({ id }) => id))
    ? [
        "take_screenshot and get_console_logs take these steps too. If a fault with an id is how the app is meant to work, pass it in `waive` with a reason for the user; the run is then not verified, unless the fault is only that something works differently than before and the user asked for that.",
      ]
    : [];
  const opening = wasNotJudged(report)
    ? `The app was not judged. Call ${finishingTool} again.`
    : `The app is not finished. Fix all of these, then call ${finishingTool} again.`;
  return [opening, ...sectionsOf(results), ...advice, ...remarks(report)].join("\n\n");
}
