import type { Settings } from "../platform/settings.ts";

/** A link that signs the browser in. A token that the operator set is theirs, and is never printed. */
export function studioLink(
  service: { url: string; token: string },
  settings: Settings,
  projectId?: string,
): string {
  const base = settings.publicUrl ?? service.url;
  if (settings.apiToken) {
    return new URL(projectId ? `/projects/${projectId}` : "/", base).href;
  }
  return new URL(`/signin?token=${service.token}${projectId ? `&project=${projectId}` : ""}`, base).href;
}

/** How the user started us, so that a suggested command works as printed. */
export function commandPrefix(env: NodeJS.ProcessEnv): string {
  return env.npm_package_name === "stagewright" && env.npm_command !== "exec"
    ? "npm run -s cli --"
    : "npx stagewright";
}
