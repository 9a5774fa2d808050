import type { Template } from "../projects/templates.ts";

/** The variables under the names that a template's pages read. */
export function publicEnv({ envPrefix }: Template, env: Record<string, string>): Record<string, string> {
  // The second name is the one that Supabase's own starters use.
  const all = env.SUPABASE_ANON_KEY ? { SUPABASE_PUBLISHABLE_KEY: env.SUPABASE_ANON_KEY, ...env } : env;
  return Object.fromEntries(Object.entries(all).map(([name, value]) => [envPrefix + name, value]));
}
