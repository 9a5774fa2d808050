import { randomUUID } from "node:crypto";
import type { Selectable } from "kysely";
import type { Account, AccountLimits, AccountRequest, ApiKey } from "../../api/accounts.ts";
import { RequestError } from "../errors.ts";
import { type Database, violates } from "../store/database.ts";
import { isUuid, type Tables } from "../store/tables.ts";
import { hashOf, newKey } from "./keys.ts";

function presentKey({ id, hint, created_at }: Selectable<Tables["api_keys"]>): ApiKey {
  return { id, hint, createdAt: created_at.toISOString() };
}

/** The users of a product that embeds Stagewright, and their keys. */
export class Accounts {
  readonly #database: Database;
  readonly #defaults: AccountLimits;

  constructor(database: Database, defaults: AccountLimits) {
    this.#database = database;
    this.#defaults = defaults;
  }

  async create({ name, limits = {}, webhookUrl }: AccountRequest): Promise<Account> {
    const values = { id: randomUUID(), name, limits: JSON.stringify(limits), webhook_url: webhookUrl };
    return this.#present(
      await this.#database.insertInto("accounts").values(values).returningAll().executeTakeFirstOrThrow(),
    );
  }

  async get(id: string): Promise<Account> {
    const row = isUuid(id) && (await this.#select().where("id", "=", id).executeTakeFirst());
    if (!row) {
      throw new RequestError(
        404,
        "account_not_found",
        `There is no account "${id}".`,
        "List them with GET /v1/accounts.",
      );
    }
    return this.#present(row);
  }

  /** In the order of their ids, starting after `cursor`. */
  async list(limit: number, cursor = "00000000-0000-0000-0000-000000000000"): Promise<Account[]> {
    return (await this.#select().where("id", ">", cursor).orderBy("id").limit(limit).execute()).map((row) =>
      this.#present(row),
    );
  }

  async update(id: string, { name, limits, webhookUrl }: Partial<AccountRequest>): Promise<Account> {
    const before = await this.get(id);
    const values = {
      name: name ?? before.name,
      limits: limits && JSON.stringify(limits),
      webhook_url: webhookUrl,
    };
    await this.#database.updateTable("accounts").set(values).where("id", "=", id).execute();
    return this.get(id);
  }

  async remove(id: string): Promise<void> {
    await this.get(id);
    try {
      await this.#database.deleteFrom("accounts").where("id", "=", id).execute();
    } catch (error) {
      const message = "This account has projects. Delete them first, or revoke its keys and keep it.";
      throw violates(error, "project_owner") ? new RequestError(409, "account_has_projects", message) : error;
    }
  }

  async addKey(id: string): Promise<ApiKey> {
    await this.get(id);
    const key = newKey();
    const values = { id: randomUUID(), account_id: id, hash: hashOf(key), hint: key.slice(-4) };
    return {
      ...presentKey(
        await this.#database.insertInto("api_keys").values(values).returningAll().executeTakeFirstOrThrow(),
      ),
      key,
    };
  }

  async keys(id: string): Promise<ApiKey[]> {
    await this.get(id);
    return (
      await this.#database
        .selectFrom("api_keys")
        .selectAll()
        .where("account_id", "=", id)
        .orderBy("created_at")
        .execute()
    ).map(presentKey);
  }

  async revokeKey(id: string, keyId: string): Promise<void> {
    if (!(await this.keys(id)).some((key) => key.id === keyId)) {
      throw new RequestError(
        404,
        "key_not_found",
        `The account has no key "${keyId}".`,
        "List them with GET …/keys.",
      );
    }
    await this.#database.deleteFrom("api_keys").where("id", "=", keyId).execute();
  }

  async withKey(key: string): Promise<Account | undefined> {
    const owner = this.#database.selectFrom("api_keys").select("account_id").where("hash", "=", hashOf(key));
    const row = await this.#select().where("id", "in", owner).executeTakeFirst();
    return row && this.#present(row);
  }

  #select() {
    return this.#database.selectFrom("accounts").selectAll();
  }

  #present({ id, name, limits, webhook_url, created_at }: Selectable<Tables["accounts"]>): Account {
    const own = limits as Partial<AccountLimits>;
    return {
      id,
      name,
      limits: { ...this.#defaults, ...own },
      webhookUrl: webhook_url,
      createdAt: created_at.toISOString(),
    };
  }
}
