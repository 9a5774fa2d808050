// A provider's package is loaded on first use, so an idle service holds none of them.
import type { ProviderName } from "../api/models.ts";
import type { Model, ModelAccess } from "./model.ts";

export type Provider = {
  title: string;
  /** A model of theirs, as it is written in STAGEWRIGHT_MODEL. */
  example: string;
  /** The names of its settings. */
  settings: Model["settings"];
  needsKey: boolean;
  open(access: ModelAccess): Promise<Model>;
};

async function chatCompletions(access: ModelAccess): Promise<Model> {
  const [{ createOpenAICompatible }, { aiSdkModel }] = await Promise.all([
    import("@ai-sdk/openai-compatible"),
    import("./ai-sdk.ts"),
  ]);
  const provider = createOpenAICompatible({
    name: access.provider,
    baseURL: access.url,
    apiKey: access.key,
    includeUsage: true,
  });
  return aiSdkModel(access, provider.chatModel(access.name));
}

export const PROVIDERS: Record<ProviderName, Provider> = {
  anthropic: {
    title: "Anthropic",
    example: "claude-sonnet-5-6",
    settings: { key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL" },
    needsKey: true,
    open: async (access) => (await import("./anthropic.ts")).anthropicModel(access),
  },
  openai: {
    title: "OpenAI",
    example: "openai:gpt-5.5",
    settings: { key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL" },
    needsKey: true,
    async open(access) {
      const [{ createOpenAI }, { aiSdkModel }] = await Promise.all([
        import("@ai-sdk/openai"),
        import("./ai-sdk.ts"),
      ]);
      const model = createOpenAI({ baseURL: access.url, apiKey: access.key }).responses(access.name);
      // Unstored, reasoning travels with the conversation, and so survives in a checkpoint.
      return aiSdkModel(access, model, { openai: { store: false } });
    },
  },
  google: {
    title: "Google",
    example: "google:gemini-3.8-flash",
    settings: { key: "GEMINI_API_KEY", url: "STAGEWRIGHT_GEMINI_URL" },
    needsKey: true,
    async open(access) {
      const [{ createGoogle }, { aiSdkModel }] = await Promise.all([
        import("@ai-sdk/google"),
        import("./ai-sdk.ts"),
      ]);
      return aiSdkModel(
        access,
        createGoogle({ baseURL: `${access.url}/v1beta`, apiKey: access.key })(access.name),
      );
    },
  },
  openrouter: {
    title: "OpenRouter",
    example: "openrouter:anthropic/claude-sonnet-5",
    settings: { key: "OPENROUTER_API_KEY", url: "STAGEWRIGHT_OPENROUTER_URL" },
    needsKey: true,
    open: chatCompletions,
  },
  ollama: {
    title: "Ollama",
    example: "ollama:qwen3-coder",
    settings: { key: "OLLAMA_API_KEY", url: "STAGEWRIGHT_OLLAMA_URL" },
    needsKey: false,
    open: chatCompletions,
  },
  compatible: {
    title: "Another server",
    example: "compatible:my-model",
    settings: { key: "STAGEWRIGHT_COMPATIBLE_KEY", url: "STAGEWRIGHT_COMPATIBLE_URL" },
    needsKey: false,
    open: chatCompletions,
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
