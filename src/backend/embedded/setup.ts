import { readFileSync } from "node:fs";
import { readSql, supabaseBootstrapSql } from "../../rls/shadow/bootstrap.ts";

/** Turns a new cluster into the same Supabase that the gate probes, with no default grants. */
export function setupScripts(): string[] {
  return [
    readSql("demote-postgres"),
    supabaseBootstrapSql(),
    readFileSync(new URL("./setup.sql", import.meta.url), "utf8"),
  ];
}
