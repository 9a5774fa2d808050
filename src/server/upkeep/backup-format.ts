// A backup is a gzipped tar of:
//   manifest.json, webhooks.json, rows/<table>.jsonl
//   projects/<id>/: rows/<table>.jsonl, refs.json, repository.pack, databases/<id>.<format>/<n>, blobs/<key>
// Format 1 has one folder image in database/<n>, with the app's files in it.
import { z } from "zod";
import type { Databases } from "../../backend/databases.ts";
import type { Roster } from "../../platform/nodes/roster.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import { deriveKey } from "../../platform/store/cipher.ts";
import type { DataFolder } from "../../platform/store/data-folder.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Tables } from "../../platform/store/tables.ts";
import type { Projects } from "../../projects/projects.ts";

export const BACKUP_FORMAT = 2;
export const BACKUP_PATH = "/backup";

export const manifestSchema = z.object({
  format: z.number(),
  /** The store's migrations at the time. */
  schema: z.array(z.string()),
  keys: z.record(z.string(), z.string()),
  projects: z.array(z.uuid()),
});

export type Manifest = z.infer<typeof manifestSchema>;

/** An installation, as a backup reads it and a restore fills it. */
export type Installation = {
  policy: Policy;
  store: Store;
  folder: DataFolder;
  serviceKey: string;
  roster: Roster;
  projects: Projects;
  databases: Databases;
};

/** Parents before children. A project's rows are found by this column; `none` is for what is not kept as rows. */
const OWNERS: Record<keyof Tables, "global" | "none" | "id" | "project_id" | "run_id"> = {
  accounts: "global",
  api_keys: "global",
  usage: "global",
  projects: "id",
  members: "project_id",
  runs: "project_id",
  events: "run_id",
  migration_ledger: "project_id",
  supabase_connections: "project_id",
  supabase_tokens: "project_id",
  oauth_states: "project_id",
  deploys: "project_id",
  documents: "project_id",
  secrets: "project_id",
  environments: "project_id",
  sites: "project_id",
  site_hosts: "project_id",
  site_troubles: "project_id",
  site_visits: "project_id",
  site_visitors: "none",
  app_jobs: "project_id",
  app_job_runs: "project_id",
  app_usage: "project_id",
  app_rates: "none",
  app_settings: "project_id",
  app_variables: "project_id",
  app_mail: "project_id",
  app_logs: "project_id",
  database_snapshots: "project_id",
  commit_checks: "project_id",
  app_maps: "none",
  import_reports: "project_id",
  remotes: "project_id",
  repositories: "none",
  database_replicas: "none",
  nodes: "none",
  server_hosts: "none",
  queue_rounds: "none",
  request_counts: "none",
  deleted_projects: "none",
  facts: "none",
};

const KEPT = Object.entries(OWNERS).filter(([, owner]) => owner !== "none");

export const GLOBAL_TABLES = KEPT.filter(([, owner]) => owner === "global").map(([table]) => table);
export const PROJECT_TABLES = new Map(KEPT.filter(([, owner]) => owner !== "global"));

export function backupPass(serviceKey: string): string {
  return deriveKey(serviceKey, "backup").toString("base64url");
}
