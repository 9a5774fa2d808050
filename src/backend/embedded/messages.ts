import type { Tracked } from "../backend.ts";
import type { Migration } from "../migration-files.ts";

export type WireRequest = { url: string; method: string; headers: [string, string][]; body?: Uint8Array };
export type WireResponse = { status: number; headers: [string, string][]; body: Uint8Array };
export type Applied = Tracked & { hash: string };
export type Failure = { code: string; message: string };

/** What a backend's process does. It is sent one job at a time. */
export type Jobs = {
  /** Makes an empty Supabase database in the process's folder. */
  create(input: null): Promise<void>;
  open(input: { jwtSecret: string; anonKey: string }): Promise<Applied[]>;
  apply(input: Migration & { hash: string }): Promise<Failure | undefined>;
  serve(input: WireRequest): Promise<WireResponse>;
  close(input: null): Promise<void>;
};

export type JobMessage = { job: keyof Jobs; input: unknown };
export type ReplyMessage = { result: unknown } | { error: string };
