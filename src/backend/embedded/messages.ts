import type { Login, SqlFailure } from "../sql/database.ts";
import type { Result } from "../sql/result-reader.ts";

/** With `login`, the session is made new first. */
export type Script = { script: string; login?: Login; maxRows?: number };
export type Answer = { results: Result[]; failure?: SqlFailure };

/** What a database's process does. It is sent one job at a time. */
export type Jobs = {
  /** Makes an empty Supabase database in the process's folder. */
  create(input: null): Promise<void>;
  /** A durable database has each commit on disk before it answers. */
  open(input: { isDurable: boolean }): Promise<void>;
  exec(input: Script): Promise<Answer>;
  close(input: null): Promise<void>;
};

/** The service's answer, on the side channel, once a path is on disk. */
export const SYNCED = "y";
