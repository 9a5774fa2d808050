import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import envPaths from "env-paths";
import { SQL_LIMITS, type SqlCheckResult, type SqlFile, SqlGate, SqlGateError } from "../rls/index.ts";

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

class UsageError extends Error {}

/** `stagewright check-sql`. Returns the exit code. */
export async function checkSqlCommand(args: string[]): Promise<number> {
  const gate = new SqlGate({ cacheDir: envPaths("stagewright", { suffix: "" }).cache, timeoutMs: 300_000 });
  try {
    const { values, positionals } = parseCommandLine(args);
    if (values.help) {
      console.log(USAGE);
      return 0;
    }
    const files = await readMigrations(positionals);
    const result = await gate.checkFiles(files);
    console.log(values.json ? JSON.stringify(result, null, 2) : report(result, files.length));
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

function parseCommandLine(args: string[]): {
  values: { json?: boolean; help?: boolean };
  positionals: string[];
} {
  try {
    const options = { json: { type: "boolean" }, help: { type: "boolean", short: "h" } } as const;
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(`${(error as Error).message}\n\n${USAGE}`);
  }
}

async function readMigrations(paths: string[]): Promise<SqlFile[]> {
  if (paths.length === 0) {
    throw new UsageError(USAGE);
  }
  const files: SqlFile[] = [];
  for (const path of paths) {
    const found = await stat(path).catch(() => undefined);
    if (!found) {
      throw new UsageError(`${path} doesn't exist or can't be read. Name a migrations folder or .sql files.`);
    }
    for (const name of found.isDirectory() ? await sqlFilesIn(path) : [path]) {
      // UTF-16 takes up to twice the bytes of the text that the gate measures.
      if ((await stat(name)).size > 2 * SQL_LIMITS.fileBytes) {
        throw new UsageError(
          `${name} is over the limit of ${SQL_LIMITS.fileBytes} bytes. Split it, or leave its data out.`,
        );
      }
      files.push({ name, sql: decode(await readFile(name)) });
    }
  }
  return files;
}

/** A project's root or its `supabase` folder stands for the migrations inside. */
async function sqlFilesIn(folder: string): Promise<string[]> {
  for (const candidate of [join(folder, "supabase", "migrations"), join(folder, "migrations"), folder]) {
    const entries = await readdir(candidate, { withFileTypes: true }).catch(() => []);
    const names = entries
      .filter((entry) => !entry.isDirectory() && /^[^.].*\.sql$/i.test(entry.name))
      .map(({ name }) => name);
    if (names.length > 0) {
      return inVersionOrder(names).map((name) => join(candidate, name));
    }
  }
  throw new UsageError(`${folder} has no .sql files. Name the folder that holds the migrations.`);
}

/** Counters compare as numbers (2 before 10). Timestamps compare as text, since some leave out the time. */
function inVersionOrder(names: string[]): string[] {
  const key = (name: string): string =>
    name
      .toLowerCase()
      .replace(/^(v?)(\d{1,7})(?!\d)/, (_all, _v, count: string) => count.padStart(14, "0"))
      .replaceAll("_", " ");
  return names.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
}

function decode(bytes: Buffer): string {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0)) {
    return new TextDecoder("utf-16le").decode(bytes);
  }
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0)) {
    return new TextDecoder("utf-16be").decode(bytes);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    // Not UTF-8, so a Windows code page. SQL's own syntax is ASCII in all of them.
    return new TextDecoder("windows-1252").decode(bytes);
  }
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
