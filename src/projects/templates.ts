import { readdir, readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import picomatch from "picomatch";
import { z } from "zod";
import { Tree } from "./tree.ts";

export const KIT_DIR = "src/components/ui/";

const MANIFEST = "stagewright.json";
const LEFT_OUT_FOLDERS = new Set(["node_modules", "dist"]);

const pattern = z.string().refine(isRegExp, "Must be a regular expression");
const step = { command: z.string(), faults: z.array(pattern).default([]) };

/** How the `sandbox` builder checks, builds and serves an app. docs/templates.md explains each field. */
export const recipeSchema = z.strictObject({
  check: z.strictObject(step),
  build: z.strictObject({ ...step, cache: z.array(z.string()).default([]) }),
  start: z.string(),
  env: z.record(z.string(), z.string()).default({}),
  routes: z.strictObject({ pages: z.array(pattern), silentFolders: pattern.optional() }),
  imports: z
    .strictObject({
      provided: z.array(pattern).default([]),
      aliases: z.record(z.string(), z.string()).default({}),
      markupFiles: z.array(z.string()).default([]),
    })
    .prefault({}),
  explanations: z.record(z.string(), z.string()).default({}),
  limits: z
    .strictObject({
      buildSeconds: z.number().positive().default(180),
      buildMemoryMb: z.number().positive().default(3072),
      serverMemoryMb: z.number().positive().default(512),
    })
    .prefault({}),
});

export type Recipe = z.infer<typeof recipeSchema>;

function isRegExp(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const manifestSchema = z.strictObject({
  title: z.string(),
  description: z.string(),
  /** How previews of it are checked and built. */
  builder: z.enum(["vite", "sandbox"]).default("vite"),
  sandbox: recipeSchema.optional(),
  /** The file that the agent must replace and wire to its components. */
  entry: z.string(),
  /** Where agents are told to put their components. */
  componentDir: z.string().default("src/components"),
  /** Globs that agents may read and not write, on top of those in `policies/`. */
  protected: z.array(z.string()),
  assetDir: z.string(),
  /** Where the generated database types go. */
  databaseTypes: z.string(),
  buildCommand: z.string(),
  /** What starts the name of an environment variable that the app's pages may read. */
  envPrefix: z.string().default("VITE_"),
  /** An imported project that depends on all of these gets this template. */
  importWhen: z.array(z.string()).default([]),
  /** What the agent needs to know of this template, one paragraph or list item per string. */
  agentNotes: z.array(z.string()),
});

export type Template = z.infer<typeof manifestSchema> & {
  name: string;
  dir: string;
  /** What a new project starts with. */
  tree: Tree;
  /** Set on the variant for a project that was imported with a layout of its own. */
  isImported?: boolean;
};

/** Where an imported project's files differ from its template's. */
export type Layout = Pick<Template, "databaseTypes">;

const importedVariants = new WeakMap<Template, Map<string, Template>>();

/** The template's entry files are the app's own here, so agents may write them. */
export function importedVariant(template: Template, { databaseTypes }: Layout): Template {
  const known = importedVariants.get(template) ?? new Map<string, Template>();
  const isProtected = [databaseTypes.replace(/[^\w/.-]/g, "\\$&")];
  const variant = known.get(databaseTypes) ?? {
    ...template,
    databaseTypes,
    protected: isProtected,
    isImported: true,
  };
  importedVariants.set(template, known.set(databaseTypes, variant));
  return variant;
}

/** A project that was imported has its own entry files, and no placeholder to replace. */
export function cameFromTemplate(template: Template, tree: Tree): boolean {
  const isProtected = picomatch(template.protected);
  const scaffold = [...template.tree.files.keys()].filter((path) => isProtected(path));
  return !template.isImported && scaffold.every((path) => tree.files.has(path));
}

async function readTemplateFiles(root: string, dir = root): Promise<[string, Buffer][]> {
  const files: [string, Buffer][] = [];
  // Running a template by itself leaves output in it, which no project should start with.
  const ignored = (await readFile(join(root, "_gitignore"), "utf8").catch(() => ""))
    .replaceAll("/", "")
    .split(/\s+/);
  for (const entry of await readdir(dir, { withFileTypes: true })) {
    const location = join(dir, entry.name);
    if (
      entry.isDirectory() &&
      !LEFT_OUT_FOLDERS.has(entry.name) &&
      !ignored.includes(relative(root, location))
    ) {
      files.push(...(await readTemplateFiles(root, location)));
    } else if (entry.isFile()) {
      // npm leaves `.gitignore` out of a package, so templates spell it with an underscore.
      const path = relative(root, location)
        .split(sep)
        .join("/")
        .replace(/^_gitignore$/, ".gitignore");
      files.push([path, await readFile(location)]);
    }
  }
  return files;
}

async function loadTemplate(name: string, dir: string): Promise<Template> {
  const files = new Tree(await readTemplateFiles(dir));
  const manifest = manifestSchema.safeParse(JSON.parse(files.text(MANIFEST) ?? "null"));
  if (!manifest.success) {
    throw new Error(`${join(dir, MANIFEST)} is missing or invalid:\n${z.prettifyError(manifest.error)}`);
  }
  if ((manifest.data.builder === "sandbox") !== (manifest.data.sandbox !== undefined)) {
    throw new Error(
      `${join(dir, MANIFEST)} must have both or neither of "builder": "sandbox" and "sandbox".`,
    );
  }
  return { ...manifest.data, name, dir, tree: files.with({ [MANIFEST]: null }) };
}

/** Every subfolder of `dirs` is a template. A later folder's template replaces an earlier one of its name. */
export async function loadTemplates(...dirs: string[]): Promise<ReadonlyMap<string, Template>> {
  const templates = new Map<string, Template>();
  for (const dir of dirs) {
    for (const entry of await readdir(dir, { withFileTypes: true })) {
      if (entry.isDirectory()) {
        templates.set(entry.name, await loadTemplate(entry.name, join(dir, entry.name)));
      }
    }
  }
  return templates;
}
