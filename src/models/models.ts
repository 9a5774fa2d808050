import {
  type ModelChoice,
  type ModelOptions,
  type ModelSettings,
  type ProviderName,
  providerNameSchema,
} from "../api/models.ts";
import { RequestError } from "../platform/errors.ts";
import type { Policy } from "../platform/policy/policy.ts";
import type { Settings } from "../platform/settings.ts";
import type { Cipher } from "../platform/store/cipher.ts";
import type { Database } from "../platform/store/database.ts";
import { readFact, writeFact } from "../platform/store/facts.ts";
import type { Model, ModelAccess } from "./model.ts";
import { PROVIDERS, splitModelName } from "./providers.ts";

const FACT = "model choice";
/** Ollama's own default, on most machines, is 4,096: less than a first request. */
const CONTEXT_TOKENS = 32_768;
/** Anything shorter is a stand-in, such as "ollama", and masking it would mangle ordinary words. */
const SHORTEST_MASKED_KEY = 8;

type Entered = { key?: string; url?: string; workspace?: string };

type Stored = {
  model?: string;
  providers: Partial<Record<ProviderName, Entered>>;
  models: ModelSettings["models"];
};

export type RunCaps = Pick<Policy["caps"], "scaffold" | "edit">;

type Parts = { settings: Settings["models"]; caps: RunCaps; database: Database; cipher: Cipher };

/** In a choice, a field that is left out stays as it is, and null clears it. */
function changed<Value>(before: Value | undefined, wanted: Value | null | undefined): Value | undefined {
  return wanted === undefined ? before : (wanted ?? undefined);
}

/** With no password, so that it may be shown, and no last slash. */
function plainAddress(url: string): string {
  return url.replace(/^(\w+:\/\/)[^/]*@/, "$1").replace(/\/+$/, "");
}

function checkApplies({ url, workspace, contextTokens }: ModelChoice, provider: ProviderName): void {
  if (url && !PROVIDERS[provider].isOwnServer) {
    throw new RequestError(
      400,
      "url_not_allowed",
      "Only ollama: and compatible: models take a url. Leave it out.",
    );
  }
  if (workspace && provider !== "anthropic") {
    throw new RequestError(
      400,
      "workspace_not_allowed",
      "Only Anthropic's models take a workspace. Leave it out.",
    );
  }
  if (contextTokens && provider !== "ollama") {
    const message =
      "Only ollama: models take contextTokens. Set another server's context where you start it.";
    throw new RequestError(400, "context_not_allowed", message);
  }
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
  const { settings, isOwnServer } = PROVIDERS[provider];
  if (!url) {
    return settings.url;
  }
  return isOwnServer || key ? undefined : settings.key;
}

/** By the environment alone. */
export function hasModelSetUp({ models }: Settings): boolean {
  const { provider } = splitModelName(models.model);
  return lacking({ provider, ...models.providers[provider] }) === undefined;
}

/** The models that runs may use. What the owner entered wins over the environment, and is read afresh for each run. */
export class Models {
  readonly #parts: Parts;
  /** Every entered key that this process has seen, for masking. */
  readonly enteredKeys = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async describe(): Promise<ModelSettings> {
    const stored = await this.#read();
    const model = this.#defaultOf(stored);
    const providers = providerNameSchema.options.map((name) => {
      const { title, example, isOwnServer } = PROVIDERS[name];
      const { key, url, workspace } = this.#access(example, stored);
      const address = isOwnServer && url ? url : undefined;
      return {
        name,
        title,
        example,
        needsKey: !isOwnServer,
        hasKey: key !== undefined,
        url: address,
        workspace,
      };
    });
    const { scaffold, edit } = this.#parts.caps;
    return {
      model,
      isReady: lacking(this.#access(model, stored)) === undefined,
      providers,
      models: stored.models,
      defaults: { caps: { scaffold, edit }, contextTokens: CONTEXT_TOKENS },
    };
  }

  async change(choice: ModelChoice): Promise<ModelSettings> {
    const { database, cipher } = this.#parts;
    const stored = this.#with(await this.#read(), choice);
    await writeFact(database, FACT, cipher.seal(JSON.stringify(stored), FACT));
    return this.describe();
  }

  /** The model that a run would use, and that run's caps. It throws if the model isn't set up. */
  async choose(wanted?: string): Promise<{ model: string; caps: RunCaps }> {
    const stored = await this.#read();
    const model = wanted ?? this.#defaultOf(stored);
    const { caps } = this.#usable(model, stored);
    const { scaffold, edit } = this.#parts.caps;
    return {
      model,
      caps: { scaffold: { ...scaffold, ...caps?.scaffold }, edit: { ...edit, ...caps?.edit } },
    };
  }

  async open(wanted?: string): Promise<Model> {
    const stored = await this.#read();
    return this.#open(wanted ?? this.#defaultOf(stored), stored);
  }

  /** The model that `choice` would make the default. Nothing is stored. */
  async openUnsaved(choice: ModelChoice): Promise<{ name: string; model: Model }> {
    const stored = this.#with(await this.#read(), choice);
    const name = this.#defaultOf(stored);
    return { name, model: await this.#open(name, stored) };
  }

  async #open(full: string, stored: Stored): Promise<Model> {
    const access = this.#usable(full, stored);
    const { key: _key, ...identity } = access;
    return { ...identity, stream: await PROVIDERS[access.provider].open(access) };
  }

  #with(before: Stored, choice: ModelChoice): Stored {
    const stored = { ...before, model: changed(before.model, choice.model) };
    const name = this.#defaultOf(stored);
    const { provider, url: address } = this.#access(name, stored);
    checkApplies(choice, provider);

    const entered = before.providers[provider] ?? {};
    const isSameAddress = typeof choice.url === "string" && plainAddress(choice.url) === address;
    const url = isSameAddress ? entered.url : changed(entered.url, choice.url);
    // A key belongs to the address that it was entered for.
    const key = changed(url === entered.url ? entered.key : undefined, choice.key);
    const workspace = changed(entered.workspace, choice.workspace);
    this.#mask(key);

    const earlier = before.models.find((model) => model.name === name);
    const options: ModelOptions = {
      price: changed(earlier?.price, choice.price),
      caps: changed(earlier?.caps, choice.caps),
      contextTokens: changed(earlier?.contextTokens, choice.contextTokens),
    };
    const own = Object.values(options).some(Boolean) ? [{ name, ...options }] : [];
    return {
      model: stored.model,
      providers: { ...before.providers, [provider]: { key, url, workspace } },
      models: [...before.models.filter((model) => model !== earlier), ...own],
    };
  }

  #usable(full: string, stored: Stored): ModelAccess {
    const access = this.#access(full, stored);
    const setting = lacking(access);
    if (setting) {
      throw new RequestError(
        400,
        "model_key_missing",
        `The built-in agent can't use ${full} yet: enter its key or address in the studio, or set ${setting} and restart. Or bring your own agent with "agent": "external", or watch \`stagewright demo\`.`,
      );
    }
    return access;
  }

  #defaultOf(stored: Stored): string {
    return stored.model ?? this.#parts.settings.model;
  }

  #access(full: string, stored: Stored): ModelAccess {
    const { provider, name } = splitModelName(full);
    const { settings, isOwnServer } = PROVIDERS[provider];
    const entered = stored.providers[provider] ?? {};
    const set = this.#parts.settings.providers[provider];
    const setKey = entered.key || entered.url ? undefined : set.key;
    const {
      price,
      caps,
      contextTokens = CONTEXT_TOKENS,
    } = stored.models.find((model) => model.name === full) ?? {};
    return {
      price,
      caps,
      contextTokens,
      provider,
      name,
      isOwnServer,
      url: plainAddress(entered.url ?? set.url ?? ""),
      key: entered.key ?? setKey,
      keySetting: setKey && settings.key,
      workspace: entered.workspace,
    };
  }

  #mask(key: string | undefined): void {
    if (key && key.length >= SHORTEST_MASKED_KEY) {
      this.enteredKeys.add(key);
    }
  }

  async #read(): Promise<Stored> {
    const { database, cipher } = this.#parts;
    const text = cipher.open((await readFact(database, FACT)) ?? "", FACT);
    const stored: Stored = { providers: {}, models: [], ...JSON.parse(text || "{}") };
    for (const { key } of Object.values(stored.providers)) {
      this.#mask(key);
    }
    return stored;
  }
}
