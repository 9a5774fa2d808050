import type { SqlFile } from "../../rls/index.ts";
import type { Tracked } from "../backend.ts";
import type { Migration } from "../migration-files.ts";

export type WireRequest = { url: string; method: string; headers: [string, string][]; body?: Uint8Array };
export type WireResponse = { status: number; headers: [string, string][]; body: Uint8Array };
export type Applied = Tracked & { hash: string };
export type Keys = { jwtSecret: string; anonKey: string; secretKey: string };
export type MailMessage = { to: string; subject: string; html: string; links: string[] };
export type Failure = { code: string; message: string };

/** What a backend's process does. It is sent one job at a time. */
export type Jobs = {
  /** Makes an empty Supabase database in the process's folder. */
  create(input: null): Promise<void>;
  open(input: Keys & { isScratch: boolean }): Promise<Applied[]>;
  apply(input: Migration & { hash: string }): Promise<Failure | undefined>;
  serve(input: WireRequest): Promise<WireResponse>;
  /** Loads the APIs and reads the schema, which a request would otherwise pay for. */
  warmUp(input: null): Promise<void>;
  query(input: {
    sql: string;
    params: unknown[];
  }): Promise<{ rows: Record<string, unknown>[] } | { failure: Failure }>;
  seed(input: SqlFile): Promise<{ failure?: Failure; isUndoable: boolean }>;
  backToSeed(input: null): Promise<void>;
  undoSeed(input: null): Promise<void>;
  close(input: null): Promise<void>;
};
