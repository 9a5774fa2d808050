for (const name of Object.keys(process.env)) {
  const isServiceSetting =
    /^(ANTHROPIC|OPENAI|OPENROUTER|OLLAMA|PEXELS|GEMINI|GOOGLE_API|SUPABASE|CLOUDFLARE|BRAVE|AWS|OTEL|STAGEWRIGHT)_/.test(
      name,
    );
  if (isServiceSetting && name !== "STAGEWRIGHT_BROWSER") {
    delete process.env[name];
  }
}
