import { parseSync } from "oxc-parser";
import { nestingFault } from "../source-text.ts";
import type { Sources } from "./sources.ts";
import { literalValue, walk } from "./syntax-tree.ts";

/**
 * The theme that a Tailwind 3 project spells out in its config file. The file is parsed and never run,
 * so plugins and computed values are left out.
 */
export function readTailwindTheme(sources: Sources): Record<string, unknown> {
  const file = ["ts", "js", "cjs", "mjs"]
    .map((end) => `tailwind.config.${end}`)
    .find((path) => sources.has(path));
  const text = file && sources.text(file);
  let config: Record<string, unknown> = {};
  if (file && text && !nestingFault(file, text)) {
    walk(parseSync(file, text).program, (node) => {
      const value =
        node.type === "ObjectExpression" ? (literalValue(node) as Record<string, unknown>) : undefined;
      if (value?.theme) {
        const darkMode = [value.darkMode].flat().includes("class") ? "class" : "media";
        config = { theme: value.theme, darkMode };
      }
      return value === undefined;
    });
  }
  return config;
}
