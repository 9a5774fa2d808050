// How the tools that an app brings with it are run.
import { type Recipe, recipeSchema, type Template } from "../../projects/templates.ts";

export type OwnTools = "vite" | "tanstack-start" | "next" | "sveltekit";

/** The service's own files in a build's copy of the app. */
export const OWN_DIR = ".stagewright";

const START_CONFIG = "vite.stagewright.config.mjs";
const TSC_FAULT = String.raw`^(?<file>\S.*?)\((?<line>\d+),\d+\): error TS\d+: (?<message>.*(?:\n .*){0,4})`;
const WRITE_ROUTE_TREE = `import("vite").then((vite) => vite.resolveConfig({ configFile: "${START_CONFIG}" }, "build")).finally(process.exit)`;

/** Its commands are never run: the warm builder calls Vite itself, and the service serves the files. */
const VITE = recipeSchema.parse({
  check: { command: "" },
  build: { command: "" },
  start: "",
  routes: { pages: [] },
  imports: { provided: ["^virtual:"], markupFiles: [".vue", ".svelte"] },
});

const TANSTACK_START = recipeSchema.parse({
  ...VITE,
  check: {
    command: `[ -f tsconfig.json ] && command -v tsc > /dev/null || exit 0; node -e '${WRITE_ROUTE_TREE}' > /dev/null 2>&1; tsc --noEmit --pretty false`,
    faults: [TSC_FAULT],
  },
  build: {
    command: `vite build --config ${START_CONFIG} --logLevel error`,
    faults: [
      String.raw`^(?<file>\S+?) \((?<line>\d+):\d+\): (?<message>.*)`,
      String.raw`^ *\[[A-Z_]+\] (?<message>.*)\n.*?\[ (?<file>.+?):(?<line>\d+):\d+ \]`,
      String.raw`^error during build:\n(?<message>.*)\nfile: (?<file>.+?)(?::(?<line>\d+):\d+)?$`,
      String.raw`^error during build:\n(?<message>.*(?:\n(?! +at ).*){0,4})`,
    ],
  },
  start: `exec node ${OWN_DIR}/serve-fetch.mjs`,
});

const RECIPES: Record<OwnTools, (recipe: Recipe) => Recipe> = {
  vite: () => VITE,
  "tanstack-start": () => TANSTACK_START,
  next: (recipe) => ({ ...recipe, env: { ...recipe.env, NEXT_IGNORE_INCORRECT_LOCKFILE: "1" } }),
  sveltekit: (recipe) => ({
    ...recipe,
    check: {
      ...recipe.check,
      command: `command -v svelte-check > /dev/null || exit 0; ${recipe.check.command}`,
    },
    start: "exec vite preview --host $HOST --port $PORT",
  }),
};

export function recipeFor(tools: OwnTools, template: Template): Recipe {
  return RECIPES[tools](template.sandbox ?? VITE);
}
