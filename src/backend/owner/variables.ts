import { PUBLIC_NAME, type Variable } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Cipher } from "../../platform/store/cipher.ts";
import type { Database } from "../../platform/store/database.ts";

const MAX_VARIABLES = 100;
/** These would change how a function or a server runs, rather than give it a value. */
const RUNTIME_NAME =
  /^(PATH|HOME|HOST|PORT|ENV|IFS|CI|(HTTPS?|ALL|NO)_PROXY|(BASH|LD|NODE|DENO|STAGEWRIGHT)_.*)$/i;
const OWN_NAME = /^SUPABASE_|^(VITE_|NEXT_PUBLIC_|PUBLIC_)SUPABASE_(URL|ANON_KEY|PUBLISHABLE_KEY)$/;

export type Values = { variables: Record<string, string>; secrets: Record<string, string> };

export function isReservedName(name: string): boolean {
  return RUNTIME_NAME.test(name) || OWN_NAME.test(name);
}

export function checkVariableName(name: string): void {
  if (isReservedName(name)) {
    throw new RequestError(400, "reserved_name", `${name} is set by the service. Use another name.`);
  }
}

/** What a check gets in place of a secret. */
export function standInFor(name: string): string {
  return /_(URL|URI|ENDPOINT)$/.test(name) ? "https://stand-in.invalid" : `stand-in-for-${name}`;
}

/** An app's public variables and its secrets, encrypted at rest. */
export class Variables {
  readonly #database: Database;
  readonly #cipher: Cipher;

  constructor(database: Database, cipher: Cipher) {
    this.#database = database;
    this.#cipher = cipher;
  }

  async of(projectId: string): Promise<Values> {
    const query = this.#database.selectFrom("app_variables").selectAll().where("project_id", "=", projectId);
    const entries = (await query.orderBy("name").execute()).flatMap(({ name, sealed }) => {
      const value = this.#cipher.open(sealed, `${projectId} variable ${name}`);
      return value === undefined ? [] : [[name, value] as const];
    });
    return {
      variables: Object.fromEntries(entries.filter(([name]) => PUBLIC_NAME.test(name))),
      secrets: Object.fromEntries(entries.filter(([name]) => !PUBLIC_NAME.test(name))),
    };
  }

  async forCheck(projectId: string): Promise<Values> {
    const { variables, secrets } = await this.of(projectId);
    return {
      variables,
      secrets: Object.fromEntries(Object.keys(secrets).map((name) => [name, standInFor(name)])),
    };
  }

  async list(projectId: string): Promise<Variable[]> {
    const { variables, secrets } = await this.of(projectId);
    return [
      ...Object.entries(variables).map(([name, value]) => ({ name, secret: false, value })),
      ...Object.keys(secrets).map((name) => ({ name, secret: true })),
    ];
  }

  async set(projectId: string, name: string, value: string): Promise<void> {
    checkVariableName(name);
    if ((await this.list(projectId)).filter((other) => other.name !== name).length >= MAX_VARIABLES) {
      const message = `An app may have ${MAX_VARIABLES} variables. Remove one first.`;
      throw new RequestError(409, "too_many_variables", message);
    }
    const sealed = this.#cipher.seal(value, `${projectId} variable ${name}`);
    await this.#database
      .insertInto("app_variables")
      .values({ project_id: projectId, name, sealed })
      .onConflict((conflict) => conflict.columns(["project_id", "name"]).doUpdateSet({ sealed }))
      .execute();
  }

  async remove(projectId: string, name: string): Promise<void> {
    const query = this.#database.deleteFrom("app_variables").where("project_id", "=", projectId);
    await query.where("name", "=", name).execute();
  }
}
