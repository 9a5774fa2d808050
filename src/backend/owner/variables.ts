import { type EnvironmentKind, PUBLIC_NAME, type Variable } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Cipher } from "../../platform/store/cipher.ts";
import type { Database } from "../../platform/store/database.ts";
import type { Environment, Environments } from "../environments/environments.ts";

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
  // Mapbox GL throws on a token that starts with "s", which it takes for a secret one.
  const start = name.includes("MAPBOX") ? "pk." : "";
  return /_(URL|URI|ENDPOINT)$/.test(name) ? "https://stand-in.invalid" : `${start}stand-in-for-${name}`;
}

const OTHER = { preview: "live", live: "preview" } as const;

/** Each value is encrypted, by its name. */
export type Sealed = Record<string, string>;

/** What a check gets: the public variables, and stand-ins for the secrets. */
export function forCheck({ variables, secrets }: Values): Values {
  return {
    variables,
    secrets: Object.fromEntries(Object.keys(secrets).map((name) => [name, standInFor(name)])),
  };
}

/**
 * An app's public variables and its secrets, encrypted at rest. One that is set for both environments reaches live
 * with the next publish. One that is set for live alone is meant for it, as when a key is replaced, and holds at once.
 */
export class Variables {
  readonly #database: Database;
  readonly #cipher: Cipher;
  readonly #environments: Environments;

  constructor(database: Database, cipher: Cipher, environments: Environments) {
    this.#database = database;
    this.#cipher = cipher;
    this.#environments = environments;
  }

  /** As they are set now. */
  async sealed(projectId: string, kind: EnvironmentKind): Promise<Sealed> {
    const query = this.#database.selectFrom("app_variables").selectAll().where("project_id", "=", projectId);
    const rows = await query
      .where("environment", "in", ["both", kind])
      .orderBy("name")
      .orderBy("environment")
      .execute();
    return Object.fromEntries(rows.map(({ name, sealed }) => [name, sealed]));
  }

  /** One that can't be decrypted is left out. */
  open(projectId: string, sealed: Sealed): Values {
    const entries = Object.entries(sealed).flatMap(([name, text]) => {
      const value = this.#cipher.open(text, `${projectId} variable ${name}`);
      return value === undefined ? [] : [[name, value] as const];
    });
    return {
      variables: Object.fromEntries(entries.filter(([name]) => PUBLIC_NAME.test(name))),
      secrets: Object.fromEntries(entries.filter(([name]) => !PUBLIC_NAME.test(name))),
    };
  }

  async of(projectId: string, kind: EnvironmentKind): Promise<Values> {
    return this.open(projectId, await this.sealed(projectId, kind));
  }

  /** What the environment's functions and server have. */
  async inForce({ projectId, kind, values }: Environment): Promise<Sealed> {
    return values ?? this.sealed(projectId, kind);
  }

  async list(environment: Environment): Promise<Variable[]> {
    const { projectId, kind } = environment;
    const flat = ({ variables, secrets }: Values) => ({ ...variables, ...secrets });
    const [set, other] = [flat(await this.of(projectId, kind)), flat(await this.of(projectId, OTHER[kind]))];
    const inForce = flat(this.open(projectId, await this.inForce(environment)));
    return Object.entries(set).map(([name, value]) => ({
      name,
      secret: !PUBLIC_NAME.test(name),
      ...(PUBLIC_NAME.test(name) && { value }),
      ...(other[name] !== value && { isOwn: true }),
      ...(inForce[name] !== value && { waitsForPublish: true }),
    }));
  }

  /** With no `kind`, for both. */
  async set(projectId: string, name: string, value: string, kind?: EnvironmentKind): Promise<void> {
    checkVariableName(name);
    if (
      Object.keys(await this.sealed(projectId, kind ?? "preview")).filter((other) => other !== name).length >=
      MAX_VARIABLES
    ) {
      throw new RequestError(
        409,
        "too_many_variables",
        `An app may have ${MAX_VARIABLES} variables. Remove one first.`,
      );
    }
    await this.#store(projectId, name, this.#cipher.seal(value, `${projectId} variable ${name}`), kind);
  }

  /** For a value that came while building. It never takes the place of one that live has. */
  async setWhileBuilding(projectId: string, name: string, value: string): Promise<void> {
    const { isPublished } = await this.#environments.of(projectId, "live");
    const [preview, live] = [await this.sealed(projectId, "preview"), await this.sealed(projectId, "live")];
    const isLives = name in live && (isPublished || live[name] !== preview[name]);
    await this.set(projectId, name, value, isLives ? "preview" : undefined);
  }

  remove(projectId: string, name: string, kind?: EnvironmentKind): Promise<void> {
    return this.#store(projectId, name, undefined, kind);
  }

  async #store(
    projectId: string,
    name: string,
    sealed: string | undefined,
    kind?: EnvironmentKind,
  ): Promise<void> {
    await this.#environments.withLock(projectId, async () => {
      const kept = kind && (await this.sealed(projectId, OTHER[kind]))[name];
      const rows = [
        ...(sealed ? [{ environment: kind ?? ("both" as const), sealed }] : []),
        ...(kept ? [{ environment: OTHER[kind], sealed: kept }] : []),
      ];
      const live = await this.#environments.of(projectId, "live");
      await this.#database.transaction().execute(async (transaction) => {
        await transaction
          .deleteFrom("app_variables")
          .where("project_id", "=", projectId)
          .where("name", "=", name)
          .execute();
        for (const row of rows) {
          await transaction
            .insertInto("app_variables")
            .values({ project_id: projectId, name, ...row })
            .execute();
        }
        if (kind === "live" && live.values) {
          const { [name]: _old, ...rest } = live.values;
          await this.#environments.change(
            live,
            { values: { ...rest, ...(sealed && { [name]: sealed }) } },
            transaction,
          );
        }
      });
    });
    this.#environments.changed();
  }
}
