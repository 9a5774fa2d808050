import { cacheDirIn } from "../platform/settings.ts";
import { verdictOf } from "../rls/faults.ts";
import {
  type CheckOptions,
  type SourceFile,
  type SqlCheckResult,
  type SqlFile,
  SqlGate,
  SqlGateError,
} from "../rls/index.ts";
import { jsonOption, parseArguments, UsageError } from "./arguments.ts";
import { printable } from "./progress.ts";
import { readCode } from "./read-code.ts";
import { readMigrations } from "./read-migrations.ts";
import { readBaseline, withoutKnown } from "./sql/baseline.ts";
import { report } from "./sql/report.ts";
import { withRunByHand } from "./sql/run-by-hand.ts";
import { sarifOf } from "./sql/sarif.ts";
import { writeOpenings } from "./sql/write-openings.ts";

const USAGE = `Usage: stagewright check-sql <folder or files> [options]

Applies the migrations to a shadow Postgres and tries the result as a visitor and as two users.
A project's supabase/migrations and drizzle/migrations are one history, and its code is read to try fixes on.
Another folder's .sql files are applied in the order of their names; files are applied as given.
Declare an exception in a migration with a comment: -- stagewright: access public.posts public_read

  --write-openings     Declare what looks intended in a new migration, and check again
  --baseline <file>    Leave out the findings in this earlier output of --json
  --warnings           List the warnings
  --json, --sarif      Print the result as JSON, or as SARIF 2.1.0
  --timeout <seconds>  Stop after this much processor time, and say what wasn't tried

Exit code: 0 accepted or needs review, 1 rejected, 2 bad usage, 3 not finished.`;

const OPTIONS = {
  ...jsonOption,
  sarif: { type: "boolean" },
  warnings: { type: "boolean" },
  "write-openings": { type: "boolean" },
  baseline: { type: "string" },
  timeout: { type: "string" },
} as const;

/** `stagewright check-sql`. Returns the exit code. */
export async function checkSqlCommand(args: string[]): Promise<number> {
  try {
    return await run(args);
  } catch (error) {
    const isFileError = error instanceof Error && "syscall" in error;
    if (!(error instanceof UsageError || error instanceof SqlGateError || isFileError)) {
      throw error;
    }
    console.error(error.message);
    return 2;
  }
}

async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseArguments(args, OPTIONS);
  const timeoutMs = values.timeout === undefined ? undefined : Number(values.timeout) * 1000;
  if (positionals.length === 0) {
    throw new UsageError(USAGE);
  }
  if (values.json && values.sarif) {
    throw new UsageError("Give --json or --sarif, not both.");
  }
  if (timeoutMs !== undefined && !(timeoutMs > 0)) {
    throw new UsageError("--timeout takes a number of seconds above 0.");
  }
  const baseline = values.baseline === undefined ? undefined : await readBaseline(values.baseline);
  const { files, unversioned, leftOut, root } = await readMigrations(positionals);
  const code = root === undefined ? undefined : await readCode(root);
  const checked = await check(files, unversioned, {
    code,
    timeoutMs,
    declares: values["write-openings"] ?? false,
  });
  const findings = [...checked.findings, ...leftOut];
  const whole = { ...checked, verdict: verdictOf(findings), findings };
  const result = baseline ? withoutKnown(whole, baseline) : whole;
  if (values.json || values.sarif) {
    console.log(JSON.stringify(values.sarif ? sarifOf(result, files.at(-1)?.name ?? "") : result, null, 2));
  } else {
    const known = baseline && whole.findings.length - result.findings.length;
    console.log(report(result, { files: files.length, withWarnings: values.warnings ?? false, known }));
  }
  return result.verdict === "reject" ? 1 : result.unfinished ? 3 : 0;
}

/** A migration that it writes is added to `files`. */
async function check(
  files: SqlFile[],
  unversioned: SqlFile[],
  { code, timeoutMs, declares }: { code?: SourceFile[]; timeoutMs?: number; declares: boolean },
): Promise<SqlCheckResult> {
  const gate = new SqlGate({ cacheDir: cacheDirIn(process.env), timeoutMs });
  const options: CheckOptions & { code?: SourceFile[] } = {
    code,
    onProgress: ({ done, total, step }) =>
      showProgress(total > 1 ? `[${done + 1}/${total}] Trying ${step}` : "Seeding rows"),
  };
  try {
    showProgress("Applying the migrations to a shadow database");
    const result = await gate.checkFiles(files, options);
    const last = files.at(-1);
    const written = declares && last ? await writeOpenings(result.findings, last) : undefined;
    showProgress("");
    if (declares) {
      console.error(
        written
          ? `Wrote ${written.name}. Read it before you commit it.`
          : "Nothing looks intended, so no file was written.",
      );
    }
    files.push(...(written ? [written] : []));
    const declared = written ? await gate.checkFiles(files, options) : result;
    return await withRunByHand(declared, files, unversioned, (all) => gate.checkFiles(all, options));
  } finally {
    showProgress("");
    await gate.close();
  }
}

/** One line that rewrites itself, on a terminal only. */
function showProgress(text: string): void {
  if (process.stderr.isTTY) {
    const line = printable(text)
      .replace(/\s/g, " ")
      .slice(0, (process.stderr.columns || 80) - 1);
    process.stderr.write(`\r\x1b[K${line}`);
  }
}
