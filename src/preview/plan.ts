import { PreviewError } from "../platform/errors.ts";
import { cameFromTemplate, type Recipe, type Template } from "../projects/templates.ts";
import type { Tree } from "../projects/tree.ts";
import { reasonsForOwnTools } from "./own-tools/reasons.ts";
import { type OwnTools, recipeFor } from "./own-tools/recipes.ts";
import { readManifest } from "./packages/wanted.ts";

/**
 * How an app is built. `fast` is the service's own esbuild, which needs no sandbox. `vite` is the app's own Vite,
 * and `server` a framework with a server. With `tools`, the packages are the app's own and not its template's.
 */
export type BuildPlan =
  | { kind: "fast"; tools?: undefined; recipe?: undefined }
  | { kind: "vite" | "server"; tools?: OwnTools; recipe: Recipe };

export type Planned = { template: Template; tree: Tree; plan?: BuildPlan };

export function planFor(template: Template, tree: Tree): BuildPlan {
  const tools = ownToolsOf(template, tree);
  return tools
    ? { kind: tools === "vite" ? "vite" : "server", tools, recipe: recipeFor(tools, template) }
    : planOf({ template });
}

/** The plan that an app was given, or else its template's. */
export function planOf({ template, plan }: Omit<Planned, "tree">): BuildPlan {
  return plan ?? (template.sandbox ? { kind: "server", recipe: template.sandbox } : { kind: "fast" });
}

/** For the builders that run in the sandbox, which get no other plan. */
export function recipeOf(app: Omit<Planned, "tree">): Recipe {
  return planOf(app).recipe as Recipe;
}

/** Which tools of its own the app needs, if its template's won't build it exactly. */
function ownToolsOf(template: Template, tree: Tree): OwnTools | undefined {
  try {
    const { dependencies, devDependencies } = readManifest(tree);
    const has = (name: string) => name in dependencies || name in devDependencies;
    if (template.builder === "vite") {
      if (has("@tanstack/react-start") || has("@tanstack/solid-start")) {
        return "tanstack-start";
      }
      return reasonsForOwnTools({ template, tree }).length > 0 ? "vite" : undefined;
    }
    if (cameFromTemplate(template, tree)) {
      return undefined;
    }
    return has("next") ? "next" : has("@sveltejs/kit") ? "sveltekit" : undefined;
  } catch (error) {
    // A broken package.json is the build's to report.
    if (error instanceof PreviewError) {
      return undefined;
    }
    throw error;
  }
}
