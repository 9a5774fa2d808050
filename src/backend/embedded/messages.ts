import type { MailMessage } from "../../api/backend.ts";
import type { SqlFile } from "../../rls/index.ts";
import type { Standing } from "../../rls/replay/replay.ts";
import type { Tracked } from "../backend.ts";
import type { Migration } from "../migration-files.ts";
import type { Claims } from "./caller.ts";
import type { Announcements, Subscription } from "./changes/audience.ts";
import type { Watch } from "./changes/published.ts";
import type { TopicRights } from "./changes/topic-rights.ts";

export type Keys = { jwtSecret: string; anonKey: string; secretKey: string };
export type Applied = Tracked & { hash: string };
export type Failure = { code: string; message: string };
export type Row = Record<string, unknown>;

/** Where one request's mailed links lead, and whether a new address must be confirmed by one. */
export type Site = { apiUrl: string; redirectTo: string; confirmsEmail: boolean };

export type WireRequest = {
  url: string;
  method: string;
  headers: [string, string][];
  body?: Uint8Array;
  site?: Site;
};
export type WireResponse = {
  status: number;
  headers: [string, string][];
  body: Uint8Array;
  mail?: MailMessage[];
  /** A cause that the response doesn't tell, for the log. */
  failure?: string;
  /** Whether `takeChanges` has something to announce. */
  hasChanges?: boolean;
};

/** The owner is `postgres`, can't change the schema, and gets only values that JSON can hold. */
export type Query = { sql: string; params?: unknown[]; as: "admin" | "owner" };
export type QueryResult = { rows: Row[]; affected: number; failure?: Failure; hasChanges?: boolean };

/** What a backend's process does. It is sent one job at a time. */
export type Jobs = {
  /** Makes an empty Supabase database in the process's folder. */
  create(input: null): Promise<void>;
  open(input: Keys & { isScratch: boolean }): Promise<Applied[]>;
  apply(input: Migration & { hash: string; standing: Standing }): Promise<Failure | undefined>;
  /** Loads the APIs and reads the schema, which a request would otherwise pay for. */
  warmUp(input: null): Promise<void>;
  serve(input: WireRequest): Promise<WireResponse>;
  query(input: Query): Promise<QueryResult>;
  takeChanges(input: Subscription[]): Promise<Announcements>;
  watchFault(input: { watches: Watch[]; claims: Claims }): Promise<string | undefined>;
  topicRights(input: { topic: string; claims: Claims }): Promise<TopicRights>;
  seed(input: SqlFile): Promise<{ failure?: Failure; isUndoable: boolean }>;
  backToSeed(input: null): Promise<void>;
  undoSeed(input: null): Promise<void>;
  close(input: null): Promise<void>;
};
