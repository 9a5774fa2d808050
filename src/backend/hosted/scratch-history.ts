import { LRUCache } from "lru-cache";
import { z } from "zod";
import { RequestError } from "../../platform/errors.ts";
import type { SqlFile } from "../../rls/index.ts";
import { hashOf } from "../checks.ts";
import { asHistory, type MigrationFile } from "../migration-files.ts";
import type { RemoteProject } from "./remote-project.ts";
import { hostedSchema } from "./schema.ts";

const NAMES = `
  with own as (select oid from pg_namespace where nspname = 'public')
  select relname as name, true as is_table from pg_class where relnamespace in (table own) and relkind in ('r', 'p')
  union select attname, false from pg_attribute join pg_class on attrelid = pg_class.oid
    where relnamespace in (table own) and relkind in ('r', 'p') and attnum > 0 and not attisdropped
  union select proname, false from pg_proc where pronamespace in (table own)
    and not exists (select from pg_depend where objid = pg_proc.oid and deptype = 'e')`;
const MADE =
  /(?:create\s+(?:\w+\s+)?table\s+(?:if\s+not\s+exists\s+)?|rename\s+to\s+)(?:"?public"?\.)?(?:"([^"]+)"|([\p{L}\w$]+))/gu;

// A scratch database is warmed at each write of the agent's, and Supabase limits calls.
const recent = new LRUCache<string, Promise<SqlFile[]>>({ max: 50, ttl: 30_000 });

async function gitHoldsAll(remote: RemoteProject, files: MigrationFile[]): Promise<boolean> {
  const sql = files.map((file) => file.sql.toLowerCase()).join("\n");
  const made = new Set([...sql.matchAll(MADE)].map(([, quoted, bare]) => quoted ?? bare));
  const names = await remote.read(NAMES, z.object({ name: z.string().toLowerCase(), is_table: z.boolean() }));
  return names.every(({ name, is_table }) => (is_table ? made.has(name) : sql.includes(name)));
}

async function read(remote: RemoteProject, files: MigrationFile[]): Promise<SqlFile[]> {
  if (await gitHoldsAll(remote, files)) {
    return asHistory(files);
  }
  const tracked = new Set((await remote.tracked(files)).map(({ version }) => version));
  return [await hostedSchema(remote), ...asHistory(files.filter(({ version }) => !tracked.has(version)))];
}

/**
 * Git's migrations where they make all that the hosted project has, since they also hold the rows that an app
 * starts with. Otherwise the hosted schema. A check goes on with git's alone while Supabase doesn't answer.
 */
export function scratchHistory(remote: RemoteProject, files: MigrationFile[]): Promise<SqlFile[]> {
  const key = hashOf([remote.ref, files]);
  const history = recent.get(key) ?? read(remote, files);
  recent.set(key, history);
  return history.catch((error) => (error instanceof RequestError ? asHistory(files) : Promise.reject(error)));
}
