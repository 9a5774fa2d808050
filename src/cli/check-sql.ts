import { cacheDirIn } from "../platform/settings.ts";
import { type SqlCheckResult, SqlGate, SqlGateError } from "../rls/index.ts";
import { jsonOption, parseArguments, UsageError } from "./arguments.ts";
import { readMigrations } from "./read-migrations.ts";

const USAGE = `Usage: stagewright check-sql <folder or files> [--json]

Applies the migrations to a shadow Postgres and tries the result as a visitor and as two users.
A folder's .sql files are applied in the order of their names; files are applied as given.
Declare an exception in a migration with a comment: -- stagewright: access public.posts public_read

Exit code: 0 accepted or needs review, 1 rejected, 2 bad usage.`;

const SUMMARIES = {
  accept: "Accepted: no leak found",
  review: "Needs review: no leak found, but a person must decide",
  reject: "Rejected",
};

/** `stagewright check-sql`. Returns the exit code. */
export async function checkSqlCommand(args: string[]): Promise<number> {
  const gate = new SqlGate({ cacheDir: cacheDirIn(process.env), timeoutMs: 300_000 });
  try {
    const { asJson, paths } = parseCommandLine(args);
    const files = await readMigrations(paths);
    const result = await gate.checkFiles(files);
    console.log(asJson ? JSON.stringify(result, null, 2) : report(result, files.length));
    return result.verdict === "reject" ? 1 : 0;
  } catch (error) {
    const isFileError = error instanceof Error && "syscall" in error;
    if (!(error instanceof UsageError || error instanceof SqlGateError || isFileError)) {
      throw error;
    }
    console.error(error.message);
    return 2;
  } finally {
    await gate.close();
  }
}

function parseCommandLine(args: string[]): { asJson?: boolean; paths: string[] } {
  const { values, positionals } = parseArguments(args, jsonOption);
  if (positionals.length === 0) {
    throw new UsageError(USAGE);
  }
  return { asJson: values.json, paths: positionals };
}

function report({ verdict, findings, openings }: SqlCheckResult, fileCount: number): string {
  const blocks = findings.map(
    ({ severity, code, object, message, fix }) =>
      `${severity} ${code} ${object}\n  ${message}\n  Fix: ${fix}`,
  );
  const declared = Object.entries(openings).map(([object, list]) => `  ${object}: ${list.join(", ")}`);
  const count = (severity: string): number =>
    findings.filter((finding) => finding.severity === severity).length;
  const totals = `files ${fileCount}, errors ${count("error")}, to review ${count("review")}, warnings ${count("warning")}`;
  const sections = [
    ...blocks,
    ...(declared.length > 0 ? [`Declared openings\n${declared.join("\n")}`] : []),
    `${SUMMARIES[verdict]} (${totals}).`,
  ];
  // Names come from the SQL, and must not steer the terminal.
  return sections.join("\n\n").replace(/[^\P{Cc}\n]/gu, "?");
}
