// A provider's package is loaded on first use, so an idle service holds none of them.
import type { ProviderName } from "../api/models.ts";
import type { ModelAccess, Stream } from "./model.ts";

export type Provider = {
  title: string;
  /** A model of theirs, as it is written in STAGEWRIGHT_MODEL. */
  example: string;
  /** The names of its settings. */
  settings: { key: string; url: string };
  /** The owner runs it, so it takes an address and may need no key. */
  isOwnServer: boolean;
  open(access: ModelAccess): Promise<Stream>;
};

const loadAiSdk = async () => (await import("./ai-sdk.ts")).aiSdkStream;

export const PROVIDERS: Record<ProviderName, Provider> = {
  anthropic: {
    title: "Anthropic",
    example: "claude-sonnet-5-6",
    settings: { key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL" },
    isOwnServer: false,
    open: async (access) => (await import("./anthropic.ts")).anthropicStream(access),
  },
  openai: {
    title: "OpenAI",
    example: "openai:gpt-5.5",
    settings: { key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL" },
    isOwnServer: false,
    async open(access) {
      const [{ createOpenAI }, aiSdkStream] = await Promise.all([import("@ai-sdk/openai"), loadAiSdk()]);
      return aiSdkStream(access, {
        open: (fetch) =>
          createOpenAI({ baseURL: access.url, apiKey: access.key, fetch }).responses(access.name),
        // Unstored, reasoning travels with the conversation, and so survives in a checkpoint.
        options: (isPlain) => ({ openai: { store: false, reasoningSummary: isPlain ? null : "auto" } }),
      });
    },
  },
  google: {
    title: "Google",
    example: "google:gemini-3.8-flash",
    settings: { key: "GEMINI_API_KEY", url: "STAGEWRIGHT_GEMINI_URL" },
    isOwnServer: false,
    async open(access) {
      const [{ createGoogle }, aiSdkStream] = await Promise.all([import("@ai-sdk/google"), loadAiSdk()]);
      return aiSdkStream(access, {
        open: (fetch) =>
          createGoogle({ baseURL: `${access.url}/v1beta`, apiKey: access.key, fetch })(access.name),
        options: (isPlain) => ({
          google: { thinkingConfig: isPlain ? undefined : { includeThoughts: true } },
        }),
      });
    },
  },
  openrouter: {
    title: "OpenRouter",
    example: "openrouter:anthropic/claude-sonnet-5",
    settings: { key: "OPENROUTER_API_KEY", url: "STAGEWRIGHT_OPENROUTER_URL" },
    isOwnServer: false,
    async open(access) {
      const [{ createOpenRouter }, aiSdkStream] = await Promise.all([
        import("@openrouter/ai-sdk-provider"),
        loadAiSdk(),
      ]);
      // The other families cache unasked.
      const cache_control = access.name.includes("anthropic/") ? { type: "ephemeral" as const } : undefined;
      return aiSdkStream(access, {
        open: (fetch) =>
          createOpenRouter({ baseURL: access.url, apiKey: access.key, compatibility: "strict", fetch }).chat(
            access.name,
            { cache_control },
          ),
      });
    },
  },
  ollama: {
    title: "Ollama",
    example: "ollama:qwen3-coder",
    settings: { key: "OLLAMA_API_KEY", url: "STAGEWRIGHT_OLLAMA_URL" },
    isOwnServer: true,
    open: async (access) => (await import("./ollama.ts")).ollamaStream(access),
  },
  compatible: {
    title: "Another server",
    example: "compatible:my-model",
    settings: { key: "STAGEWRIGHT_COMPATIBLE_KEY", url: "STAGEWRIGHT_COMPATIBLE_URL" },
    isOwnServer: true,
    async open(access) {
      const [{ createOpenAICompatible }, aiSdkStream] = await Promise.all([
        import("@ai-sdk/openai-compatible"),
        loadAiSdk(),
      ]);
      const settings = { name: access.provider, baseURL: access.url, apiKey: access.key, includeUsage: true };
      return aiSdkStream(access, {
        open: (fetch) => createOpenAICompatible({ ...settings, fetch }).chatModel(access.name),
      });
    },
  },
};

/** A bare name is Anthropic's. A name may hold colons of its own, as Ollama's tags do. */
export function splitModelName(full: string): { provider: ProviderName; name: string } {
  const [, prefix = "", name = ""] = /^(\w+):(.*)$/s.exec(full) ?? [];
  const provider = prefix.toLowerCase();
  return Object.hasOwn(PROVIDERS, provider)
    ? { provider: provider as ProviderName, name }
    : { provider: "anthropic", name: full };
}
