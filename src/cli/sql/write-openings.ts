import { readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { DRIZZLE, JOURNAL, withJournal } from "../../backend/drizzle.ts";
import type { Finding, SqlFile } from "../../rls/index.ts";

const HEADER = "-- These are open on purpose. Remove a line to have check-sql report it again.";

/** Declares what looks intended in a migration after the last. Undefined if nothing does. */
export async function writeOpenings(findings: Finding[], last: SqlFile): Promise<SqlFile | undefined> {
  // An opening would also cover a second policy that shows more than was meant.
  const leaking = findings.filter(
    ({ code, severity, likelyIntended }) => code === "read_leak" && severity === "error" && !likelyIntended,
  );
  const lines = findings
    .filter(
      ({ likelyIntended, object, fix }) =>
        likelyIntended && !(/_read\b/.test(fix) && leaking.some((leak) => leak.object === object)),
    )
    .map(({ fix }) => fix);
  if (lines.length === 0) {
    return undefined;
  }
  const name = join(dirname(last.name), `${versionAfter(basename(last.name))}declare_openings.sql`);
  const sql = `${[HEADER, ...new Set(lines.sort())].join("\n")}\n`;
  await writeFile(name, sql, { flag: "wx" });
  await listInJournal(name, sql);
  return { name, sql };
}

async function listInJournal(name: string, sql: string): Promise<void> {
  const path = join(dirname(name), JOURNAL.slice(DRIZZLE.length));
  const old = await readFile(path, "utf8").catch(() => undefined);
  const journal = withJournal({ text: () => old }, { [`${DRIZZLE}/${basename(name)}`]: sql })[JOURNAL];
  await (journal && writeFile(path, journal));
}

/** The start of a name that sorts after this one, in the folder's own style. */
function versionAfter(name: string): string {
  const [, prefix = "", digits = ""] = /^(v?)(\d+)/i.exec(name) ?? [];
  const now = new Date().toISOString().replace(/\D/g, "").slice(0, 14);
  if (digits === "") {
    return name.replace(/\.sql$/i, "~");
  }
  const next = `${BigInt(digits) + 1n}`.padStart(digits.length, "0");
  return `${prefix}${digits.length >= 8 && now > next ? now : next}_`;
}
