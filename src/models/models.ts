import {
  type ModelChoice,
  type ModelSettings,
  type ProviderName,
  providerNameSchema,
} from "../api/models.ts";
import type { Usage } from "../api/runs.ts";
import { RequestError } from "../platform/errors.ts";
import type { Settings } from "../platform/settings.ts";
import type { Cipher } from "../platform/store/cipher.ts";
import type { Database } from "../platform/store/database.ts";
import { readFact, writeFact } from "../platform/store/facts.ts";
import type { Model, ModelAccess } from "./model.ts";
import { PROVIDERS, splitModelName } from "./providers.ts";

const FACT = "model choice";

type Stored = { model?: string; providers: Partial<Record<ProviderName, { key?: string; url?: string }>> };

/** Gives the function that prices a call in US dollars, at list prices. It gives nothing for an unknown model. */
export async function loadPrices(): Promise<(model: Model, usage: Usage) => number | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  return ({ provider, name }, usage) => {
    const counts = {
      input_tokens: usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens,
      cache_read_tokens: usage.cacheReadTokens,
      cache_write_tokens: usage.cacheWriteTokens,
      output_tokens: usage.outputTokens,
    };
    const isOwnServer = provider === "ollama" || provider === "compatible";
    return isOwnServer ? undefined : calcPrice(counts, name, { providerId: provider })?.total_price;
  };
}

/** The models that runs may use. What the owner entered wins over the environment, and is read afresh for each run. */
export class Models {
  readonly #settings: Settings["models"];
  readonly #database: Database;
  readonly #cipher: Cipher;
  /** Every entered key that this process has seen, for masking. */
  readonly enteredKeys = new Set<string>();

  constructor(settings: Settings["models"], database: Database, cipher: Cipher) {
    this.#settings = settings;
    this.#database = database;
    this.#cipher = cipher;
  }

  async describe(): Promise<ModelSettings> {
    const stored = await this.#read();
    const model = this.#defaultOf(stored);
    const providers = providerNameSchema.options.map((name) => {
      const { title, example, needsKey } = PROVIDERS[name];
      return { name, title, example, needsKey, hasKey: this.#access(example, stored).key !== undefined };
    });
    return { model, isReady: lacking(this.#access(model, stored)) === undefined, providers };
  }

  async change({ model, key, url }: ModelChoice): Promise<ModelSettings> {
    const stored = await this.#read();
    stored.model = model === undefined ? stored.model : (model ?? undefined);
    const { provider } = splitModelName(this.#defaultOf(stored));
    if (url && PROVIDERS[provider].needsKey) {
      throw new RequestError(
        400,
        "url_not_allowed",
        "Only ollama: and compatible: models take a url. Leave it out.",
      );
    }
    const before = stored.providers[provider];
    // A key belongs to the address that it was entered for.
    const keptKey = url === undefined || url === before?.url ? before?.key : undefined;
    stored.providers[provider] = {
      key: key === undefined ? keptKey : (key ?? undefined),
      url: url === undefined ? before?.url : (url ?? undefined),
    };
    await writeFact(this.#database, FACT, this.#cipher.seal(JSON.stringify(stored), FACT));
    return this.describe();
  }

  /** The name of the model that a run would use. It throws if that one isn't set up. */
  async choose(wanted?: string): Promise<string> {
    return (await this.#usable(wanted)).full;
  }

  async open(wanted?: string): Promise<Model> {
    const { access } = await this.#usable(wanted);
    return PROVIDERS[access.provider].open(access);
  }

  async #usable(wanted?: string) {
    const stored = await this.#read();
    const full = wanted ?? this.#defaultOf(stored);
    const access = this.#access(full, stored);
    const setting = lacking(access);
    if (setting) {
      throw new RequestError(
        400,
        "model_key_missing",
        `The built-in agent can't use ${full} yet: enter its key or address in the studio, or set ${setting} and restart. Or bring your own agent with "agent": "external", or watch \`stagewright demo\`.`,
      );
    }
    return { full, access };
  }

  #defaultOf(stored: Stored): string {
    return stored.model ?? this.#settings.model;
  }

  #access(full: string, stored: Stored): ModelAccess & { provider: ProviderName } {
    const { provider, name } = splitModelName(full);
    const [entered, set] = [stored.providers[provider], this.#settings.providers[provider]];
    const url = (entered?.url ?? set.url ?? "").replace(/\/+$/, "");
    const key = entered?.key ?? (entered?.url ? undefined : set.key);
    return { provider, name, settings: PROVIDERS[provider].settings, url, key };
  }

  async #read(): Promise<Stored> {
    const text = this.#cipher.open((await readFact(this.#database, FACT)) ?? "", FACT);
    const stored: Stored = text ? JSON.parse(text) : { providers: {} };
    for (const key of Object.values(stored.providers).flatMap((entered) => entered.key ?? [])) {
      this.enteredKeys.add(key);
    }
    return stored;
  }
}

/** By the environment alone. */
export function hasModelSetUp({ models }: Settings): boolean {
  const { provider } = splitModelName(models.model);
  return lacking({ provider, ...models.providers[provider] }) === undefined;
}

/** The setting that a provider still needs. */
function lacking({
  provider,
  url,
  key,
}: {
  provider: ProviderName;
  url?: string;
  key?: string;
}): string | undefined {
  const { settings, needsKey } = PROVIDERS[provider];
  return !url ? settings.url : needsKey && !key ? settings.key : undefined;
}
