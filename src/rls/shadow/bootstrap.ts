import { readFileSync } from "node:fs";

export function readSql(name: string): string {
  return readFileSync(new URL(`./${name}.sql`, import.meta.url), "utf8");
}

/**
 * SQL that makes an empty Postgres look like a new Supabase project: roles, `auth`, `storage`, the
 * realtime publication and inert stand-ins for pg_cron, pg_net and Vault. Run it once as a superuser where
 * a `postgres` role exists. It installs pgcrypto and uuid-ossp if the server has them.
 *
 * New tables get no grants, as on hosted Supabase, unless `defaultGrants` asks for the old defaults.
 */
export function supabaseBootstrapSql(options: { defaultGrants?: boolean } = {}): string {
  const parts = ["supabase", "services", ...(options.defaultGrants ? ["default-grants"] : [])];
  return parts.map(readSql).join("\n");
}

export function shadowSetupSql(): string[] {
  return [
    readSql("demote-postgres"),
    supabaseBootstrapSql(),
    ...["platform-rules", "observers", "runners"].map(readSql),
  ];
}
