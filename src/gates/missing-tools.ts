// What an app with tools of its own needs for a true check, and doesn't get.
import type { App } from "../preview/app.ts";
import { readManifest } from "../preview/packages/wanted.ts";
import { planFor } from "../preview/plan.ts";
import type { Previews } from "../preview/previews.ts";

/** Set if the app was built without its own tools, so that its styles and plugins may differ from the real ones. */
export async function whyBuildDiffers(app: App, { sandbox }: Previews): Promise<string | undefined> {
  const status = planFor(app.template, app.tree).tools && (await sandbox.check());
  return status && !status.available
    ? `The app was built without its own tools, which need the sandbox, so it may look and work differently. ${status.fix}`
    : undefined;
}

/** Set if the app has TypeScript that nothing would check. */
export function whyTypesGoUnchecked(app: App): string | undefined {
  const tools = planFor(app.template, app.tree).tools;
  const paths = [...app.tree.files.keys()];
  const isTyped = (path: string) =>
    /^(?!supabase\/).*\/.*(?<!\.d)\.tsx?$/.test(path) ||
    (path.endsWith(".svelte") && app.tree.text(path)?.includes('lang="ts"'));
  if (!tools || !paths.some(isTyped)) {
    return undefined;
  }
  const { dependencies, devDependencies } = readManifest(app.tree);
  const checker = {
    vite: undefined,
    next: undefined,
    "tanstack-start": "typescript",
    sveltekit: "svelte-check",
  }[tools];
  if (checker && !(checker in dependencies || checker in devDependencies)) {
    return `The app has TypeScript, and no ${checker} to check it with. Add that package.`;
  }
  return tools !== "next" && !paths.includes("tsconfig.json")
    ? "The app has TypeScript, and no tsconfig.json to check it by. Add one."
    : undefined;
}
