import type { Access, SqlCheckResult, SqlFile } from "../schemas.ts";

export interface Job {
  /** `migration` judges the last file against those before it. */
  task: "migration" | "end-state" | "types";
  files: SqlFile[];
  access: Access;
  types: boolean;
}

export type Request = { type: "start"; image?: Uint8Array; wantImage: boolean } | { type: "job"; job: Job };

export type Reply =
  | { type: "started"; image?: Uint8Array }
  | { type: "applied" }
  | { type: "result"; result: SqlCheckResult; reusable: boolean }
  | { type: "failed"; reason: string };
