import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { readSql, supabaseBootstrapSql } from "../../rls/shadow/bootstrap.ts";

const read = (name: string) => readFileSync(new URL(`./${name}.sql`, import.meta.url), "utf8");

/** Turns a new database into the same Supabase that the gate probes, with no default grants. */
export const SETUP = supabaseBootstrapSql() + read("setup");

const ADDITIONS = read("upgrade") + read("jobs") + readSql("platform-rules");
const VERSION = hash("sha256", ADDITIONS);

/** Gives a row if the database needs `UPGRADE`. */
export const IS_BEHIND = `select where pg_catalog.obj_description('stagewright'::regnamespace, 'pg_namespace')
  is distinct from '${VERSION}'`;

/** For a superuser, in one transaction. `WATCH_PUBLISHED` follows it. */
export const UPGRADE = `${ADDITIONS}; comment on schema stagewright is '${VERSION}'`;

export const WATCH_PUBLISHED = "select stagewright.watch_published()";

/** For a folder that holds one database. The templates are over half of the files that each copy and snapshot would carry. */
export const DROP_TEMPLATES = ["template0", "template1"].flatMap((name) => [
  `alter database ${name} is_template false`,
  `drop database ${name}`,
]);
