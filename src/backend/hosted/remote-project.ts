import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { hasCode, messageOf, RequestError } from "../../platform/errors.ts";
import { transactionalSql } from "../../rls/index.ts";
import { literal } from "../../rls/sql/quote.ts";
import { NotApplied, type Tracked } from "../backend.ts";
import { type Call, projectPaused } from "./management-api.ts";

const APPLY_MS = 120_000;
const ONLY_ONCE = readFileSync(new URL("./only-once.sql", import.meta.url), "utf8");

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
const trackedSchema = z.array(z.object({ version: z.string(), name: z.string().nullish() }));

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

  async tracked(): Promise<Tracked[]> {
    const rows = await this.#call("/database/migrations", trackedSchema);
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
    const send = () => this.#call("/database/migrations", z.unknown(), call);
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

  #call<Reply>(path: string, schema: z.ZodType<Reply>, call: Call = {}): Promise<Reply> {
    return this.#send(`/v1/projects/${this.ref}${path}`, schema, call);
  }
}
