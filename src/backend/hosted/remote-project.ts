import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { HostedAuth } from "../../api/database.ts";
import { hasCode, messageOf, RequestError } from "../../platform/errors.ts";
import { transactionalSql } from "../../rls/index.ts";
import { literal } from "../../rls/sql/quote.ts";
import { NotApplied, type Tracked } from "../backend.ts";
import type { FunctionSource } from "../functions/sources.ts";
import { nextVersion } from "../migration-files.ts";
import { type Call, projectPaused } from "./management-api.ts";

const APPLY_MS = 120_000;
const ONLY_ONCE = readFileSync(new URL("./only-once.sql", import.meta.url), "utf8");
const TRACK = readFileSync(new URL("./track.sql", import.meta.url), "utf8");
const HISTORY = "supabase_migrations.schema_migrations";

export const projectSchema = z
  .object({
    id: z.string().optional(),
    ref: z.string().optional(),
    name: z.string(),
    region: z.string().default(""),
    status: z.string(),
  })
  .transform(({ id, ref, ...rest }) => ({ ref: ref ?? id ?? "", ...rest }));

const keysSchema = z.array(
  z.object({ name: z.string(), type: z.string().nullish(), api_key: z.string().nullish() }),
);
const trackedSchema = z.object({ version: z.string(), name: z.string().nullish() });
const authSchema = z.object({
  site_url: z.string().nullish(),
  uri_allow_list: z.string().nullish(),
  external_anonymous_users_enabled: z.boolean().nullish(),
});

/** Supabase offers its migrations endpoint to selected partners only. */
function ifForbidden<Result>(instead: () => Promise<Result>): (error: unknown) => Promise<Result> {
  return (error) => (hasCode(error, "supabase_forbidden") ? instead() : Promise.reject(error));
}

type Send = <Reply>(path: string, schema: z.ZodType<Reply>, call: Call) => Promise<Reply>;

/** One hosted project, through the Management API. */
export class RemoteProject {
  readonly ref: string;
  readonly #send: Send;

  constructor(ref: string, send: Send) {
    this.ref = ref;
    this.#send = send;
  }

  get url(): string {
    return `https://${this.ref}.supabase.co`;
  }

  /** A paused project's database fails in ways that don't say why. */
  async checkIsUp(): Promise<void> {
    const { status } = await this.#call("", projectSchema);
    if (/^(INACTIVE|PAUSING|GOING_DOWN)$/.test(status)) {
      throw projectPaused();
    }
    if (!status.startsWith("ACTIVE")) {
      const message = `The Supabase project is not ready (${status}). Try again when its dashboard shows it as healthy.`;
      throw new NotApplied(409, "supabase_not_ready", message);
    }
  }

  async publicKey(): Promise<string> {
    const keys = await this.#call("/api-keys", keysSchema);
    const key =
      keys.find(({ type }) => type === "publishable") ??
      keys.find(({ name, type }) => name === "anon" && type !== "secret");
    if (!key?.api_key) {
      const message =
        "The Supabase project has no publishable key. Create one in Project Settings > API Keys.";
      throw new RequestError(409, "no_publishable_key", message);
    }
    return key.api_key;
  }

  read<Row>(query: string, row: z.ZodType<Row>): Promise<Row[]> {
    return this.#call("/database/query", z.array(row), { method: "POST", json: { query, read_only: true } });
  }

  query(query: string): Promise<Record<string, unknown>[]> {
    const rows = z.array(z.record(z.string(), z.unknown()));
    return this.#call("/database/query", rows, { method: "POST", json: { query }, isOwnersSql: true });
  }

  async changeSecrets(changed: [name: string, value: string][], removed: string[]): Promise<void> {
    if (changed.length > 0) {
      const json = changed.map(([name, value]) => ({ name, value }));
      await this.#call("/secrets", z.unknown(), {
        method: "POST",
        json,
        secrets: json.map(({ value }) => value).filter(Boolean),
      });
    }
    if (removed.length > 0) {
      await this.#call("/secrets", z.unknown(), { method: "DELETE", json: removed });
    }
  }

  async deployFunction({ name, entry, files, importMapPath, verifiesJwt }: FunctionSource): Promise<void> {
    const metadata = {
      name,
      entrypoint_path: entry,
      import_map_path: importMapPath,
      verify_jwt: verifiesJwt,
    };
    const multipart = new FormData();
    multipart.append("metadata", JSON.stringify(metadata));
    for (const [path, bytes] of files.files) {
      multipart.append("file", new Blob([new Uint8Array(bytes)]), path);
    }
    await this.#call(`/functions/deploy?slug=${name}`, z.unknown(), {
      method: "POST",
      multipart,
      deadlineMs: APPLY_MS,
    });
  }

  async removeFunction(name: string): Promise<void> {
    const deployed = await this.#call("/functions", z.array(z.object({ slug: z.string() })));
    if (deployed.some(({ slug }) => slug === name)) {
      await this.#call(`/functions/${name}`, z.unknown(), { method: "DELETE" });
    }
  }

  /** Changes the settings that are given, and gives them all. */
  async auth({ siteUrl, redirectUrls, anonymousSignIns }: Partial<HostedAuth> = {}): Promise<HostedAuth> {
    const json = {
      site_url: siteUrl,
      uri_allow_list: redirectUrls?.join(),
      external_anonymous_users_enabled: anonymousSignIns,
    };
    const isChange = Object.values(json).some((value) => value !== undefined);
    const config = await this.#call("/config/auth", authSchema, isChange ? { method: "PATCH", json } : {});
    return {
      siteUrl: config.site_url ?? "",
      redirectUrls: config.uri_allow_list?.split(",").filter(Boolean) ?? [],
      anonymousSignIns: config.external_anonymous_users_enabled ?? false,
    };
  }

  async tracked(): Promise<Tracked[]> {
    const rows = await this.#call("/database/migrations", z.array(trackedSchema)).catch(
      ifForbidden(async () => {
        const [table] = await this.read(
          `select to_regclass('${HISTORY}') is not null as found`,
          z.object({ found: z.boolean() }),
        );
        const select = `select version, to_jsonb(m) ->> 'name' as name from ${HISTORY} m order by version`;
        return table?.found ? this.read(select, trackedSchema) : [];
      }),
    );
    return rows.map(({ version, name }) => ({ version, name: name ?? "" }));
  }

  /**
   * Gives the version that Supabase chose. Its idempotency key promises only that a migration is tracked once,
   * so the SQL itself stops if a version other than `namesakes` already has its name.
   */
  async apply(migration: { id: string; name: string; sql: string; namesakes: string[] }): Promise<string> {
    const { id, name, namesakes } = migration;
    const values: Record<string, string> = {
      name: literal(name),
      namesakes: `array[${namesakes.map(literal)}]::text[]`,
    };
    const guard = ONLY_ONCE.replace(/:(name|namesakes)\b/g, (_all, key: string) => values[key] ?? "");
    const json = { name, query: `${guard}\n${await transactionalSql(migration.sql)}\n;` };
    const call = {
      method: "POST",
      json,
      headers: { "idempotency-key": id },
      deadlineMs: APPLY_MS,
    } satisfies Call;
    const send = () =>
      this.#call("/database/migrations", z.unknown(), call).catch(
        ifForbidden(() => this.#applyByQuery(json, migration.sql)),
      );
    await send().catch(async (error) => {
      // A version is a time in whole seconds, so the migration before may have taken this one.
      if (!hasCode(error, "migration_failed") || !messageOf(error).includes("schema_migrations_pkey")) {
        throw error;
      }
      await sleep(1000);
      await send();
    });
    const tracked = await this.tracked().catch(() => []);
    const found = tracked.find((row) => row.name === name && !namesakes.includes(row.version));
    if (!found) {
      throw new RequestError(
        502,
        "supabase_failed",
        "Supabase took the migration but didn't tell its version. Try again.",
      );
    }
    return found.version;
  }

  /** The statements of one query are one transaction, so the history row comes with the migration or not at all. */
  async #applyByQuery({ name, query }: { name: string; query: string }, sql: string): Promise<unknown> {
    const version = nextVersion((await this.tracked()).filter(({ version }) => /^\d+$/.test(version)));
    const row = `insert into ${HISTORY} (version, name, statements) values ('${version}', ${literal(name)}, array[${literal(sql)}]);`;
    const json = { query: `${TRACK}\n${query}\nreset role;\n${row}` };
    return this.#call("/database/query", z.unknown(), { method: "POST", json, deadlineMs: APPLY_MS });
  }

  #call<Reply>(path: string, schema: z.ZodType<Reply>, call: Call = {}): Promise<Reply> {
    return this.#send(`/v1/projects/${this.ref}${path}`, schema, call);
  }
}
