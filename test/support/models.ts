// Models with no service around them.
import { PROVIDERS, splitModelName } from "../../src/models/providers.ts";
import { packagePath } from "../../src/platform/package-info.ts";
import { loadPolicy } from "../../src/platform/policy/policy.ts";
import { resolveProfiles } from "../../src/runs/tools/catalog.ts";

const profiles = resolveProfiles(await loadPolicy(packagePath("policies")));

/** Those of every profile. */
export const ALL_TOOLS = [
  ...new Map([...profiles.values()].flatMap(({ tools }) => tools.map((tool) => [tool.name, tool]))).values(),
];

export async function openModel(fullName, more) {
  const { provider, name } = splitModelName(fullName);
  const access = {
    provider,
    name,
    isOwnServer: PROVIDERS[provider].isOwnServer,
    contextTokens: 32_768,
    ...more,
  };
  return { ...access, stream: await PROVIDERS[provider].open(access) };
}

export const userSays = (text) => ({ role: "user", parts: [{ type: "text", text }] });

export function eventsOf(model, request, onBytes = () => {}) {
  const whole = { system: "Build apps.", tools: [], messages: [userSays("Hello")], ...request };
  return Array.fromAsync(model.stream(whole, { signal: new AbortController().signal, onBytes }));
}
