import { readFileSync } from "node:fs";
import { loadModule } from "libpg-query";
import { z } from "zod";
import type { Smtp } from "../../api/backend.ts";
import type { HostedAuth } from "../../api/database.ts";
import { RequestError } from "../../platform/errors.ts";
import { transactionalSql } from "../../rls/index.ts";
import { parseMigration } from "../../rls/replay/migration.ts";
import { literal } from "../../rls/sql/quote.ts";
import { MigrationRefused, NotApplied } from "../backend.ts";
import type { FunctionSource } from "../functions/sources.ts";
import type { Migration } from "../migration-files.ts";
import { addedValue, UNSAFE_NEW_VALUE } from "../sql/enum-values.ts";
import { drizzleRecordSql, ranByDrizzle } from "./drizzle-record.ts";
import { type Call, projectPaused } from "./management-api.ts";

const APPLY_MS = 120_000;
const TRACK = readFileSync(new URL("./track.sql", import.meta.url), "utf8");
const HISTORY = "supabase_migrations.schema_migrations";
const TRIED = "SW002";
const UNDO = `do $$ begin raise exception 'Only tried' using errcode = '${TRIED}'; end $$`;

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
  mailer_autoconfirm: z.boolean().nullish(),
  smtp_host: z.string().nullish(),
});

const isRefusal = (error: unknown, state: string) =>
  error instanceof MigrationRefused && error.state === state;

/** A migration as it runs inside an outer transaction, whether or not its enums have their new values already. */
async function repeatable(sql: string): Promise<string> {
  const text = await transactionalSql(sql);
  return parseMigration({ name: "", sql: text }).statements.reduce(
    (all, each) => all.replace(each.text, () => addedValue(each) ?? each.text),
    text,
  );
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

  /** It passes row-level security, so it is for one job and is never stored. */
  async secretKey(): Promise<string> {
    const keys = await this.#call("/api-keys?reveal=true", keysSchema);
    const key =
      keys.find(({ type }) => type === "secret") ?? keys.find(({ name }) => name === "service_role");
    if (!key?.api_key) {
      const message =
        "The Supabase project has no secret key, which its files need. Create one in Project Settings > API Keys.";
      throw new RequestError(409, "no_secret_key", message);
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

  async functionNames(): Promise<string[]> {
    return (await this.#call("/functions", z.array(z.object({ slug: z.string() })))).map(({ slug }) => slug);
  }

  async secretNames(): Promise<string[]> {
    return (await this.#call("/secrets", z.array(z.object({ name: z.string() })))).map(({ name }) => name);
  }

  async removeFunction(name: string): Promise<void> {
    if ((await this.functionNames()).includes(name)) {
      await this.#call(`/functions/${name}`, z.unknown(), { method: "DELETE" });
    }
  }

  /** With no server of its own, a project mails only the members of its organization. */
  async mail(): Promise<{ canSend: boolean; confirmsEmail: boolean }> {
    const config = await this.#call("/config/auth", authSchema);
    return { canSend: Boolean(config.smtp_host), confirmsEmail: !config.mailer_autoconfirm };
  }

  /** Addresses are confirmed from then on. */
  async useSmtp({ url: address, from }: Smtp): Promise<void> {
    const url = new URL(address);
    const [, name, email = from] = /^\s*"?(.*?)"?\s*<(.+)>\s*$/.exec(from) ?? [];
    const json = {
      smtp_host: url.hostname,
      smtp_port: url.port || (url.protocol === "smtps:" ? "465" : "587"),
      smtp_user: decodeURIComponent(url.username),
      smtp_pass: decodeURIComponent(url.password),
      smtp_admin_email: email,
      smtp_sender_name: name || email,
      mailer_autoconfirm: false,
    };
    await this.#call("/config/auth", z.unknown(), {
      method: "PATCH",
      json,
      secrets: [json.smtp_pass].filter(Boolean),
    });
  }

  /** The names of the sign-in providers that are switched on. */
  async providers(): Promise<string[]> {
    const config = await this.#call("/config/auth", z.record(z.string(), z.unknown()));
    return Object.keys(config).flatMap(
      (key) => (config[key] === true && /^external_(\w+)_enabled$/.exec(key)?.[1]) || [],
    );
  }

  /** With no client, it is switched off. */
  async useProvider(name: string, client?: { clientId: string; clientSecret: string }): Promise<void> {
    const json = {
      [`external_${name}_enabled`]: client !== undefined,
      [`external_${name}_client_id`]: client?.clientId,
      [`external_${name}_secret`]: client?.clientSecret,
    };
    await this.#call("/config/auth", z.unknown(), {
      method: "PATCH",
      json,
      secrets: client && [client.clientSecret],
    });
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

  /** With `files`, also those of them that Drizzle has run. */
  async tracked(files: Migration[] = []): Promise<Omit<Migration, "sql">[]> {
    const [table] = await this.read(
      `select to_regclass('${HISTORY}') is not null as found`,
      z.object({ found: z.boolean() }),
    );
    const select = `select version, to_jsonb(m) ->> 'name' as name from ${HISTORY} m order by version`;
    const rows = table?.found ? await this.read(select, trackedSchema) : [];
    return [...rows, ...(await ranByDrizzle(this, files))].map(({ version, name }) => ({
      version,
      name: name ?? "",
    }));
  }

  /**
   * The statements of one query are one transaction, so migrations and their history rows come together or not at all.
   * The rows go first, under the files' own versions: a repeat stops at them, even while the first try is still running.
   * A `try` is undone, and `record` is for SQL that the owner ran by hand.
   */
  async apply(files: Migration[], mode: "apply" | "try" | "record"): Promise<void> {
    await loadModule();
    const values = files.flatMap((file) =>
      parseMigration(file).statements.flatMap((each) => addedValue(each) ?? []),
    );
    const send = async (added: string[] = []) => {
      const rows = files.map(
        ({ version, name, sql }) =>
          `insert into ${HISTORY} (version, name, statements) values (${literal(version)}, ${literal(name)}, array[${literal(sql)}])`,
      );
      const scripts = mode === "record" ? [] : await Promise.all(files.map(({ sql }) => repeatable(sql)));
      for (const value of added) {
        // One whose type these migrations make is added with them.
        await this.run(value).catch((error) =>
          error instanceof MigrationRefused ? undefined : Promise.reject(error),
        );
      }
      await this.run(
        [
          TRACK,
          ...rows,
          ...drizzleRecordSql(files),
          ...scripts.map((script) => `${script}\n; reset role; reset all`),
          ...(mode === "try" ? [UNDO] : []),
        ].join(";\n"),
      );
    };
    try {
      await send().catch((error) =>
        mode === "apply" && isRefusal(error, UNSAFE_NEW_VALUE) ? send(values) : Promise.reject(error),
      );
    } catch (error) {
      const tracked = mode === "try" ? [] : await this.tracked().catch(() => []);
      const isIn = files.every((file) =>
        tracked.some(({ version, name }) => version === file.version && name === file.name),
      );
      if (!isIn && !(mode === "try" && (isRefusal(error, TRIED) || isRefusal(error, UNSAFE_NEW_VALUE)))) {
        throw error;
      }
    }
  }

  /** For long SQL. A refusal quotes no stored value. */
  run(query: string): Promise<unknown> {
    return this.#call("/database/query", z.unknown(), {
      method: "POST",
      json: { query },
      deadlineMs: APPLY_MS,
    });
  }

  #call<Reply>(path: string, schema: z.ZodType<Reply>, call: Call = {}): Promise<Reply> {
    return this.#send(`/v1/projects/${this.ref}${path}`, schema, call);
  }
}
