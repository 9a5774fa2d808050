import type { Finding, SqlCheckResult } from "../../rls/index.ts";

const SUMMARIES = {
  accept: "Accepted: no leak found",
  review: "Needs review: a person must decide",
  reject: "Rejected",
};

type Extras = {
  files: number;
  withWarnings: boolean /** How many findings a baseline took out. */;
  known?: number;
};

/** The result for a person: leaks, then what looks intended, then what needs review, then a count of warnings. */
export function report({ verdict, findings, openings, unfinished }: SqlCheckResult, extras: Extras): string {
  const errors = findings.filter(({ severity }) => severity === "error");
  const broken = errors.filter(({ code }) => code === "broken");
  const leaks = errors.filter(({ code, likelyIntended }) => code !== "broken" && !likelyIntended);
  const intended = errors.filter(({ likelyIntended }) => likelyIntended);
  const toReview = findings.filter(({ severity }) => severity === "review");
  const warnings = findings.filter(({ severity }) => severity === "warning");
  const counts = [...Map.groupBy(warnings, ({ code }) => code)].map(
    ([code, list]) => `${code} ${list.length}`,
  );
  const declared = Object.entries(openings).map(([object, list]) => `  ${object}: ${list.join(", ")}`);
  const totals = [
    `files ${extras.files}`,
    `errors ${errors.length}`,
    `to review ${toReview.length}`,
    `warnings ${warnings.length}`,
    ...(extras.known === undefined ? [] : [`in the baseline ${extras.known}`]),
  ];
  const ending = extras.known && verdict === "accept" ? "No new leak found" : SUMMARIES[verdict];
  const summary = unfinished && verdict !== "reject" ? "Not finished: some of it was never tried" : ending;
  const sections = [
    ...section("Leaks", leaks),
    ...section("Broken", broken),
    ...section("Looks intended: confirm", intended),
    intended.length > 0 && "If all of these are meant, --write-openings declares them in a new migration.",
    ...section("Needs review", toReview),
    ...(extras.withWarnings
      ? section("Warnings", warnings)
      : [
          warnings.length > 0 &&
            `Warnings (${warnings.length}): ${counts.join(", ")}. --warnings lists them.`,
        ]),
    declared.length > 0 && `Declared openings\n${declared.join("\n")}`,
    `${summary} (${totals.join(", ")}).`,
  ];
  // Names come from the SQL, and must not steer the terminal.
  return sections
    .filter(Boolean)
    .join("\n\n")
    .replace(/[^\P{Cc}\n]/gu, "?");
}

/** Findings that one fix closes are shown together. */
function section(title: string, findings: Finding[]): string[] {
  const groups = Map.groupBy(findings, ({ object, fix }) => `${object} ${fix}`);
  const blocks = [...groups.values()].flatMap(([first, ...rest]) => (first ? block(first, rest) : []));
  return findings.length > 0 ? [`${title} (${findings.length})`, ...blocks] : [];
}

function block(first: Finding, rest: Finding[]): string {
  const { severity, object, file, line, fix, fixTried } = first;
  const all = [first, ...rest];
  const codes = [...new Set(all.map(({ code }) => code))].join(", ");
  const place = `${file}:${line}`;
  // Each message ends with the policy behind it, which needs saying once.
  const sentences = all.map(({ message }) => message.split(/ (?=The policy ".*" allows it)/));
  const said = new Set([...sentences.map(([deed]) => deed), ...sentences.flatMap(([, why]) => why ?? [])]);
  const where = file === undefined || place === object ? "" : `${place}: `;
  return [
    `${severity} ${codes} ${object}`,
    `  ${where}${[...said].join("\n  ")}`,
    `  ${fixTried || first.likelyIntended || first.code === "broken" ? "Fix" : "Advice"}: ${fix.replaceAll("\n", "\n       ")}`,
    ...(fixTried ? ["  This fix was tried: it closes the leak, and every role keeps what it could do."] : []),
  ].join("\n");
}
