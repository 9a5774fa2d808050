import type { Examined } from "../probe/examine.ts";
import type { AppDescription } from "../roles/description.ts";
import type { Access, SourceFile, SqlCheckResult, SqlFile } from "../schemas.ts";

export interface Job {
  /** `migration` judges the last file against those before it. `replay` only applies the files, and `describe` finds their roles. */
  task: "migration" | "end-state" | "replay" | "describe";
  files: SqlFile[];
  access: Access;
  types: boolean;
  /** The app's scripts, which fixes are held against. */
  code?: SourceFile[];
  /** An earlier examination of a like schema. What is the same in both isn't probed again. */
  known?: Examined;
}

export interface Answer {
  result: SqlCheckResult;
  /** Absent if probing didn't finish. */
  examined?: Examined;
  description?: AppDescription;
}

export interface Progress {
  done: number;
  total: number;
  /** The step under way, then those that are left. */
  untried: string[];
  /** The result if the check ended here. Absent while it stays the same. */
  soFar?: SqlCheckResult;
}

export type Request = { type: "start"; image?: Uint8Array; wantImage: boolean } | { type: "job"; job: Job };

export type Reply =
  | { type: "started"; image?: Uint8Array }
  | { type: "progress"; progress: Progress }
  | { type: "answer"; answer: Answer; reusable: boolean }
  | { type: "failed"; reason: string };
