import { type ColumnType, type Generated, sql } from "kysely";

/** Written as JSON text and read back parsed. The module that owns the table knows the shape. */
export type JsonColumn = ColumnType<unknown, string, string>;

/** For `runs`. Written out, so that Postgres uses the index that has this condition. */
export const IS_ACTIVE = sql<boolean>`status in ('queued', 'running', 'waiting')`;

type Environment = "preview" | "live";

export type Tables = {
  projects: {
    id: string;
    position: Generated<number>;
    name: string;
    preview_name: string | null;
    format: number;
    title: string;
    template: string;
    layout: ColumnType<unknown, string | null | undefined, never>;
    account_id: string | null;
    preferences: ColumnType<unknown, never, string>;
    locks: ColumnType<unknown, never, string>;
    created_at: Generated<Date>;
  };
  runs: {
    id: string;
    position: Generated<number>;
    project_id: string;
    status: string;
    spec: JsonColumn;
    progress: JsonColumn;
    idempotency_key: string | null;
    request_hash: string | null;
    node_id: string | null;
    attempt: Generated<number>;
    expires_at: Date | null;
    context_id: string | null;
    awaits_turn: Generated<boolean>;
    created_at: Generated<Date>;
  };
  members: {
    id: string;
    project_id: string;
    name: string;
    role: "editor" | "viewer";
    invitation: string | null;
    session: string | null;
    key: string | null;
    created_at: Generated<Date>;
  };
  events: {
    run_id: string;
    id: number;
    type: string;
    data: JsonColumn;
    created_at: Generated<Date>;
  };
  /** This, `supabase_connections` and `database_replicas` hold rows only until their projects are upgraded. */
  migration_ledger: {
    id: string;
    position: Generated<number>;
    project_id: string;
    landed: boolean;
    entry: JsonColumn;
  };
  supabase_connections: { project_id: string; connection: JsonColumn };
  deploys: {
    id: string;
    position: Generated<number>;
    project_id: string;
    commit: string;
    target: "local" | "cloudflare";
    status: "building" | "succeeded" | "failed";
    error: string | null;
    manifest: ColumnType<unknown, never, string>;
    check: ColumnType<unknown, never, string>;
    connection: ColumnType<unknown, never, string>;
    holds_if_broken: boolean;
    is_confirmed: boolean;
    copies_data: boolean;
    held: ColumnType<unknown, never, string | null>;
    rehearsal: ColumnType<unknown, never, string>;
    sharing: ColumnType<unknown, never, string>;
    switch: ColumnType<unknown, never, string | null>;
    uploaded_files: Generated<number>;
    promotion: number | null;
    created_at: Generated<Date>;
  };
  documents: {
    project_id: string;
    name: string;
    kind: "plan" | "document";
    content: string;
    updated_at: Date;
  };
  secrets: { project_id: string; name: string; sealed: string };
  app_settings: { project_id: string; settings: JsonColumn };
  environments: { project_id: string; kind: Environment; state: JsonColumn };
  sites: {
    project_id: string;
    name: string;
    is_offline: Generated<boolean>;
    lock: ColumnType<unknown, never, string | null>;
  };
  site_hosts: {
    host: string;
    project_id: string;
    added_at: Generated<Date>;
    has_arrived: Generated<boolean>;
  };
  site_troubles: {
    project_id: string;
    id: string;
    trouble: JsonColumn;
    count: number;
    people: string[];
    first_at: Date;
    last_at: Date;
  };
  site_visits: { project_id: string; day: string; page: string; count: number };
  site_visitors: { project_id: string; day: string; person: string };
  app_jobs: { project_id: string; name: string; schedule: string; due_at: Date };
  app_job_runs: {
    position: Generated<number>;
    project_id: string;
    environment: Environment;
    name: string;
    run: JsonColumn;
  };
  app_usage: {
    project_id: string;
    environment: Environment;
    row_bytes: number;
    file_bytes: number;
    measured_at: Generated<Date>;
    tended_at: Generated<Date>;
  };
  app_rates: { key: string };
  app_variables: { project_id: string; environment: Environment | "both"; name: string; sealed: string };
  app_mail: { project_id: string; environment: Environment; position: Generated<number>; sealed: string };
  app_logs: { project_id: string; environment: Environment; position: Generated<number>; entry: JsonColumn };
  database_snapshots: {
    id: string;
    position: Generated<number>;
    project_id: string;
    environment: Environment;
    snapshot: JsonColumn;
  };
  accounts: {
    id: string;
    name: string;
    limits: JsonColumn;
    webhook_url: string | null;
    created_at: Generated<Date>;
  };
  api_keys: { id: string; account_id: string; hash: string; hint: string; created_at: Generated<Date> };
  usage: {
    account_id: string;
    day: string;
    runs: number;
    input_tokens: number;
    output_tokens: number;
    cache_read_tokens: number;
    cache_write_tokens: number;
  };
  supabase_tokens: { project_id: string; tokens: string };
  oauth_states: { state_hash: string; project_id: string; verifier: string; expires_at: Date };
  nodes: { id: string; url: string | null; alive_until: Date };
  repositories: { project_id: string; refs: JsonColumn; packs: JsonColumn };
  database_replicas: { project_id: string; node_id: string | null; parts: JsonColumn };
  server_hosts: { project_id: string; node_id: string };
  queue_rounds: { queue: string; owner: string; round: number };
  request_counts: { account_id: string; ends_at: Date; count: number };
  deleted_projects: { id: string; not_before: Generated<Date> };
  commit_checks: { project_id: string; commit: string; verification: JsonColumn };
  app_maps: { project_id: string; commit: string; map: Uint8Array };
  import_reports: { project_id: string; report: JsonColumn };
  remotes: { project_id: string; remote: JsonColumn; sealed_sign_in: string };
  facts: { name: string; value: string };
};

/** Postgres raises an error for a malformed uuid, where a lookup should find nothing. */
export function isUuid(text: string): boolean {
  return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(text);
}
