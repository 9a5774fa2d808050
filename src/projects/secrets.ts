import type { Cipher } from "../platform/store/cipher.ts";
import type { Database } from "../platform/store/database.ts";

function linesOf(text: string, width: number): string[] {
  return text.match(new RegExp(`.{1,${width}}`, "g")) ?? [];
}

/** The ways that a careless command prints a value. Deliberate disguise can't be listed. */
function formsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  // The last base64 group depends on what follows the value, so it is left off.
  const base64 = bytes.subarray(0, bytes.length - (bytes.length % 3)).toString("base64");
  const hex = bytes.toString("hex");
  // `base64`, `openssl` and `xxd` wrap their output at these widths.
  const wrapped = [...linesOf(base64, 76), ...linesOf(base64, 64), ...linesOf(hex, 60)];
  const lines = [...value.split(/\r?\n/), ...wrapped].filter((line) => line.length >= 8);
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
    base64,
    hex,
    ...lines,
  ];
}

/** Masking a shorter value would mangle ordinary words. */
const SHORTEST_MASKED = 6;

function masked(names: Iterable<[form: string, name: string]>, text: string): string {
  const longestFirst = [...names].sort(([a], [b]) => b.length - a.length);
  return longestFirst.reduce((safe, [form, name]) => safe.replaceAll(form, `[secret ${name}]`), text);
}

export function maskSecrets(secrets: Record<string, string>, text: string): string {
  const long = Object.entries(secrets).filter(([, value]) => value.length >= SHORTEST_MASKED);
  return masked(
    long.flatMap(([name, value]) => formsOf(value).map((form): [string, string] => [form, name])),
    text,
  );
}

/** Values that a project's user gave for commands to use. Encrypted at rest, and never shown again. */
export class ProjectSecrets {
  readonly env: Record<string, string> = {};
  /** Rises with each change. */
  revision = 0;
  readonly #database: Database;
  readonly #cipher: Cipher;
  readonly #projectId: string;
  readonly #names = new Map<string, string>();

  constructor(database: Database, cipher: Cipher, projectId: string) {
    this.#database = database;
    this.#cipher = cipher;
    this.#projectId = projectId;
  }

  async load(): Promise<this> {
    const rows = await this.#database
      .selectFrom("secrets")
      .selectAll()
      .where("project_id", "=", this.#projectId)
      .execute();
    for (const { name, sealed } of rows) {
      const value = this.#cipher.open(sealed, `${this.#projectId}:${name}`);
      if (value === undefined) {
        console.error(`The secret ${name} was sealed with another service key, so it must be given again.`);
      } else {
        this.#remember(name, value);
      }
    }
    return this;
  }

  async set(name: string, value: string): Promise<void> {
    this.#remember(name, value);
    const sealed = this.#cipher.seal(value, `${this.#projectId}:${name}`);
    await this.#database
      .insertInto("secrets")
      .values({ project_id: this.#projectId, name, sealed })
      .onConflict((conflict) => conflict.columns(["project_id", "name"]).doUpdateSet({ sealed }))
      .execute();
  }

  async remove(name: string): Promise<void> {
    await this.#database
      .deleteFrom("secrets")
      .where("project_id", "=", this.#projectId)
      .where("name", "=", name)
      .execute();
  }

  mask(text: string): string {
    return masked(this.#names, text);
  }

  appearIn(bytes: Buffer): boolean {
    return [...this.#names.keys()].some((form) => bytes.includes(form));
  }

  #remember(name: string, value: string): void {
    this.env[name] = value;
    this.revision += 1;
    for (const form of formsOf(value)) {
      this.#names.set(form, name);
    }
  }
}
