import type { Extension } from "@electric-sql/pglite";

/** SQL name, and the module of PGlite that carries it. */
const CONTRIB: Record<string, string> = {
  bloom: "bloom",
  btree_gin: "btree_gin",
  btree_gist: "btree_gist",
  citext: "citext",
  cube: "cube",
  earthdistance: "earthdistance",
  fuzzystrmatch: "fuzzystrmatch",
  hstore: "hstore",
  intarray: "intarray",
  isn: "isn",
  ltree: "ltree",
  moddatetime: "moddatetime",
  pg_trgm: "pg_trgm",
  pgcrypto: "pgcrypto",
  seg: "seg",
  tablefunc: "tablefunc",
  tsm_system_rows: "tsm_system_rows",
  unaccent: "unaccent",
  "uuid-ossp": "uuid_ossp",
};

export const INSTALLABLE = new Set([...Object.keys(CONTRIB), "vector"]);

/** Present as a stand-in, or with no bearing on who reaches a row. Creating one does nothing. */
export const ASSUMED = new Set([
  "http",
  "hypopg",
  "index_advisor",
  "pg_cron",
  "pg_graphql",
  "pg_net",
  "pg_stat_statements",
  "pgaudit",
  "pgjwt",
  "pgsodium",
  "pgtap",
  "plpgsql",
  "plpgsql_check",
  "supabase_vault",
]);

/** Supabase has these and the shadow doesn't, so SQL that needs one can't be tried. */
export const UNAVAILABLE =
  /^(postgis.*|address_standardizer.*|pgrouting|pgroonga.*|pgmq|pg_jsonschema|pg_hashids|pg_partman|pg_repack|rum|wrappers|timescaledb|plv8)$/;

/** PGlite would link every extension's library at each start, which is a third of it. This leaves each to its first use. */
const linkOnUse: Extension = {
  name: "link-on-use",
  setup: async (_pglite, options) => ({ emscriptenOpts: { ...options, noWasmDecoding: true } }),
};

export async function loadExtensions(): Promise<Record<string, Extension>> {
  const { vector } = await import("@electric-sql/pglite-pgvector");
  const extensions: Record<string, Extension> = { linkOnUse, vector };
  for (const name of Object.values(CONTRIB)) {
    const exported: Record<string, Extension> = await import(`@electric-sql/pglite/contrib/${name}`);
    Object.assign(extensions, exported);
  }
  return extensions;
}
