import postcss, { AtRule, CssSyntaxError, type Declaration, type Root, Rule } from "postcss";
import type { TextResult, ThemeChange } from "../api/editor.ts";
import { RequestError } from "../platform/errors.ts";
import type { Project } from "../projects/projects.ts";
import { filesAt } from "../projects/versions.ts";
import { type Checking, commitIfChecked } from "./checked-change.ts";

const MAX_SHEET_BYTES = 2 ** 18;
const LIGHT = /^(:root|html|:where\(:root\))(:not\(\.dark\))?$/;
const DARK = /^(:root|html)?\.dark$/;
const SAME_IN_BOTH = /^--(font|radius)/;

type Sheet = { path: string; root: Root };

function parsed(path: string, text: string): Sheet[] {
  try {
    return [{ path, root: postcss.parse(text) }];
  } catch (error) {
    if (error instanceof CssSyntaxError) {
      return [];
    }
    throw error;
  }
}

/** Whether it sets a token for the whole page in this scheme. One under `@media` holds only sometimes. */
function isOfScheme({ parent }: Declaration, isDark: boolean): boolean {
  if (parent instanceof AtRule) {
    return parent.name === "theme" && !isDark;
  }
  const above: unknown = parent?.parent;
  const isConditional = above instanceof AtRule && above.name !== "layer";
  return (
    parent instanceof Rule &&
    !isConditional &&
    parent.selectors.some((each) => (isDark ? DARK : LIGHT).test(each))
  );
}

function declarations({ root }: Sheet, name: string | RegExp, isDark: boolean): Declaration[] {
  const found: Declaration[] = [];
  root.walkDecls(name, (declaration) => void (isOfScheme(declaration, isDark) && found.push(declaration)));
  return found;
}

function add({ root }: Sheet, selector: string, prop: string, value: string): void {
  const existing = root.nodes.findLast((node) => node instanceof Rule && node.selector === selector);
  const rule =
    existing instanceof Rule
      ? existing
      : new Rule({ selector, raws: { before: "\n\n", between: " ", after: "\n", semicolon: true } });
  rule.append({ prop, value, raws: { before: "\n  ", between: ": " } });
  if (!existing) {
    root.append(rule);
  }
}

/** The stylesheets that change. A token is set where the app has it, or else beside its others. */
export function withTheme(
  files: Record<string, string>,
  { tokens, scheme }: ThemeChange,
): Record<string, string> {
  const sheets = Object.entries(files).flatMap(([path, text]) => parsed(path, text));
  const weight = (sheet: Sheet) =>
    declarations(sheet, /^--/, false).length +
    Number(/@(import ["']tailwindcss|tailwind )/.test(files[sheet.path] ?? ""));
  const main = sheets.toSorted((a, b) => weight(b) - weight(a))[0];
  if (!main || weight(main) === 0) {
    throw new RequestError(
      409,
      "no_theme",
      "This app has no stylesheet with a theme. Ask for the change in the chat.",
    );
  }
  for (const [name, value] of Object.entries(tokens)) {
    const isShared = SAME_IN_BOTH.test(name);
    const isDark = scheme === "dark" && !isShared;
    const present = sheets.flatMap((sheet) => declarations(sheet, name, isDark));
    for (const declaration of present) {
      declaration.value = value;
    }
    if (present.length === 0) {
      // A bare :root would win over the template's dark colours too.
      add(main, isDark ? ".dark" : isShared ? ":root" : ":root:not(.dark)", name, value);
    }
  }
  const texts = sheets.map(({ path, root }) => [path, root.toString()] as const);
  return Object.fromEntries(texts.filter(([path, text]) => text !== files[path]));
}

export async function changeTheme(
  project: Project,
  change: ThemeChange,
  checking: Checking,
): Promise<TextResult> {
  const base = await filesAt(project);
  const sheets = [...base.files]
    .filter(
      ([path, bytes]) =>
        path.endsWith(".css") && bytes.length <= MAX_SHEET_BYTES && project.policy.isWritable(path),
    )
    .map(([path, bytes]) => [path, bytes.toString()]);
  const tree = base.with(withTheme(Object.fromEntries(sheets), change));
  return commitIfChecked(project, { kind: "theme", base, tree, subject: "Change the look" }, checking);
}
