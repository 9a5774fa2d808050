// Drizzle's own record of what it has run: a hash of each file's text, and a time that later files must pass.
import { hash } from "node:crypto";
import { z } from "zod";
import { literal } from "../../rls/sql/quote.ts";
import { drizzleNumber } from "../drizzle.ts";
import { type Migration, STAND_IN } from "../migration-files.ts";
import type { RemoteProject } from "./remote-project.ts";

const RECORD = "drizzle.__drizzle_migrations";

const isDrizzles = ({ version, sql }: Migration) =>
  drizzleNumber(version) !== undefined && !sql.startsWith(STAND_IN);

/** The last file that Drizzle has run, and all before it: it goes in order, and its journal may lack some. */
export async function ranByDrizzle(
  remote: Pick<RemoteProject, "read">,
  files: Migration[],
): Promise<Migration[]> {
  const [table] = files.some(isDrizzles)
    ? await remote.read(
        `select to_regclass('${RECORD}') is not null as found`,
        z.object({ found: z.boolean() }),
      )
    : [];
  const rows = table?.found
    ? await remote.read(`select hash from ${RECORD}`, z.object({ hash: z.string() }))
    : [];
  const hashes = new Set(rows.map((row) => row.hash));
  const last = files.findLastIndex(
    (file) =>
      isDrizzles(file) &&
      [file.sql, file.sql.replaceAll("\r\n", "\n")].some((text) => hashes.has(hash("sha256", text))),
  );
  return files.slice(0, last + 1).filter(isDrizzles);
}

/** Keeps Drizzle from running these files again, in a project where it is used. */
export function drizzleRecordSql(files: Migration[]): string[] {
  return files.filter(isDrizzles).map(
    ({ sql }) => `do $$ begin if to_regclass('${RECORD}') is not null then
      insert into ${RECORD} (hash, created_at) values (${literal(hash("sha256", sql))}, ${Date.now()}); end if; end $$`,
  );
}
