import { z } from "zod";
import { isSource, usesBackend } from "./app/queries.ts";
import { type Access, type SourceFile, SQL_LIMITS, type SqlFile, SqlGateError } from "./schemas.ts";

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (!parsed.success) {
    throw new SqlGateError("invalid_input", z.prettifyError(parsed.error));
  }
  return parsed.data;
}

export function assertWithinLimits(files: SqlFile[], access: Access): void {
  const squash = "Squash old migrations with `supabase db dump`, and keep bulk data out of them.";
  if (files.length > SQL_LIMITS.files) {
    throw new SqlGateError("too_large", `There are more than ${SQL_LIMITS.files} migrations. ${squash}`);
  }
  if (Object.keys(access).length > SQL_LIMITS.accessEntries) {
    const message = `access names more than ${SQL_LIMITS.accessEntries} objects. Split the migration.`;
    throw new SqlGateError("too_large", message);
  }
  let total = 0;
  for (const file of files) {
    const bytes = Buffer.byteLength(file.sql);
    total += bytes;
    if (bytes > SQL_LIMITS.fileBytes) {
      const message = `${file.name} has ${bytes} bytes; the limit is ${SQL_LIMITS.fileBytes}. Split it.`;
      throw new SqlGateError("too_large", message);
    }
  }
  if (total > SQL_LIMITS.totalBytes) {
    const message = `The migrations have ${total} bytes; the limit is ${SQL_LIMITS.totalBytes}. ${squash}`;
    throw new SqlGateError("too_large", message);
  }
}

/** The files that call the backend. Undefined if there are none, or too many to read, so that nothing is concluded from them. */
export function scriptsAmong(files: SourceFile[]): SourceFile[] | undefined {
  const scripts = files.filter(({ name, text }) => isSource(name) && usesBackend(text));
  const length = scripts.reduce((sum, { text }) => sum + text.length, 0);
  return length > 0 && length <= SQL_LIMITS.totalBytes ? scripts : undefined;
}
