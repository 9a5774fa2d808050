import type { SqlFile } from "../../rls/index.ts";
import { declarationLines } from "../../rls/sql/openings.ts";
import type { Attempt, Backend, Outcome } from "../backend.ts";
import type { Checks } from "../checks.ts";
import type { Entry } from "../ledger-records.ts";
import { asHistory, type MigrationFile } from "../migration-files.ts";
import type { RemoteProject } from "./remote-project.ts";
import { hostedSchema } from "./schema.ts";
import { scratchHistory } from "./scratch-history.ts";

const DOUBT_MS = 10 * 60_000;
const RAN_BY_HAND = "-- The owner ran this migration by hand. Its SQL is in supabase/migrations.\nselect 1;";

type Sources = { checks: Checks; entries(): Promise<readonly Entry[]> };

/**
 * Openings are declared in git, and the database doesn't keep them. Where git's migrations lean on tables that
 * only the hosted side has, they can't be replayed, and the ledger has the openings as last judged.
 */
export async function openingsFile(
  files: MigrationFile[],
  { checks, entries }: Sources,
  signal?: AbortSignal,
): Promise<SqlFile> {
  const declares = files.some(({ sql }) => /stagewright:/i.test(sql));
  const state = await checks.endState(declares ? asHistory(files) : [], signal);
  const judged = state.tables ? state : (await entries()).findLast(({ status }) => status === "applied");
  const lines = declarationLines(new Map(Object.entries(judged?.openings ?? {})));
  return { name: "declared openings", sql: lines.join("\n") };
}

export function hostedTarget({ ref }: RemoteProject): string {
  return `oauth:${ref}`;
}

/** A project in the owner's Supabase account. What it holds is read from it, because git may not know. */
export function hostedBackend(
  { url, anonKey }: { url: string; anonKey: string },
  remote: RemoteProject,
  sources: Sources,
): Backend {
  const send = async ({ id, migration, namesakes }: Attempt, sql: string): Promise<Outcome> => ({
    version: await remote.apply({ id, name: migration.name, sql, namesakes }),
    status: "applied",
  });
  return {
    mode: "oauth",
    target: hostedTarget(remote),
    doubtMs: DOUBT_MS,
    hosted: { url, anonKey },
    query: async (sql) => ({ rows: await remote.query(sql) }),
    history: async (files, signal) => [
      await hostedSchema(remote),
      await openingsFile(files, sources, signal),
    ],
    scratchHistory: (files) => scratchHistory(remote, files),
    tracked: () => remote.tracked(),
    inEffect: async () => (await remote.tracked()).map(({ version }) => version),
    apply: (attempt) => send(attempt, attempt.migration.sql),
    // Tracking it there too keeps the Supabase CLI from running it again.
    adopt: (attempt) => send(attempt, RAN_BY_HAND),
  };
}
