import type { Template } from "../projects/templates.ts";
import type { App } from "./app.ts";

/** The variables under the names that a template's pages read. */
export function publicEnv(
  { envPrefix }: Pick<Template, "envPrefix">,
  env: Record<string, string>,
): Record<string, string> {
  // The second name is the one that Supabase's own starters use.
  const all = env.SUPABASE_ANON_KEY ? { SUPABASE_PUBLISHABLE_KEY: env.SUPABASE_ANON_KEY, ...env } : env;
  return Object.fromEntries(Object.entries(all).map(([name, value]) => [envPrefix + name, value]));
}

/** Those of the owner's variables that the app's framework would give its pages. */
export function ownersVariables({ template, plan, backend }: App): Record<string, string> {
  const all = Object.entries(backend?.environment?.variables ?? {});
  return Object.fromEntries(
    all.filter(
      ([name]) =>
        name.startsWith(template.envPrefix) || (plan?.tools === "sveltekit" && name.startsWith("VITE_")),
    ),
  );
}

/** Apps from elsewhere also read their backend's settings with no prefix on the server, or with Vite's. */
export function backendUnderOtherNames(env: Record<string, string>): Record<string, string> {
  return { ...publicEnv({ envPrefix: "" }, env), ...publicEnv({ envPrefix: "VITE_" }, env) };
}
