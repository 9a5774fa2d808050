import { RequestError } from "../../platform/errors.ts";

/** Values are Postgres's own text, which loses nothing of any type. */
export type Rows = { columns: string[]; rows: (string | null)[][] };

export type FileName = { bucket: string; name: string };

/** An app's customers on their way to another database. Tables and sequences go by full name: `public.notes`. */
export type Cargo = {
  tables: Map<string, Rows>;
  sequences: Map<string, string>;
  /** Undefined where the source has a file's row and not its bytes. */
  file(name: FileName, version: string | null): Promise<Buffer | undefined>;
};

export const USERS = "auth.users";
export const IDENTITIES = "auth.identities";
export const BUCKETS = "storage.buckets";
export const OBJECTS = "storage.objects";

/** Rows are held in memory on their way. Files go one at a time. */
export const MAX_CARGO_BYTES = 128 * 2 ** 20;

const PLATFORM =
  /^(auth|storage|_?realtime|vault|cron|net|pgsodium|pgbouncer|pgmq|graphql\w*|extensions|drizzle|_?supabase\w*|_analytics|stagewright\w*)\./;

export const isPlatforms = (table: string): boolean => PLATFORM.test(table);

/** Sessions, mailed links and Supabase's own records stay behind. */
export function isCarried(table: string): boolean {
  return !isPlatforms(table) || [USERS, IDENTITIES, BUCKETS, OBJECTS].includes(table);
}

export function cannotMove(why: string): RequestError {
  return new RequestError(409, "import_refused", `Nothing was changed. ${why}`);
}

export function tooMuch(): RequestError {
  const message = `The rows come to more than ${MAX_CARGO_BYTES / 2 ** 20} MB, which is the limit. Leave out large tables such as logs.`;
  return new RequestError(413, "too_large", message);
}
