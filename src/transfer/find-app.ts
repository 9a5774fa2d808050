import { z } from "zod";
import { messageOf, RequestError } from "../platform/errors.ts";
import { textOf } from "../platform/text.ts";
import type { Template } from "../projects/templates.ts";
import type { Source, SourceEntry } from "./source.ts";

const MAX_MANIFESTS = 20;
const MAX_MANIFEST_BYTES = 2 ** 20;

const ranges = z.record(z.string(), z.unknown()).optional();
const manifestSchema = z.object({
  name: z.string().optional(),
  dependencies: ranges,
  devDependencies: ranges,
});

/** `root` is empty or ends in a slash. */
export type FoundApp = { root: string; template: Template; packageName?: string };

function parseManifest(path: string, bytes: Buffer | undefined): z.infer<typeof manifestSchema> {
  try {
    return manifestSchema.parse(JSON.parse(bytes ? textOf(bytes) : ""));
  } catch (error) {
    throw new RequestError(
      400,
      "invalid_package_json",
      `${path} is not valid (${messageOf(error)}). Correct it.`,
    );
  }
}

/** The outermost folder whose package.json has a template's telltale packages. The most specific template wins. */
export async function findApp<Entry extends SourceEntry>(
  source: Source<Entry>,
  candidates: Entry[],
  templates: Template[],
): Promise<FoundApp> {
  const manifests = candidates
    .filter(({ path, size }) => /(^|\/)package\.json$/.test(path) && size <= MAX_MANIFEST_BYTES)
    .sort((a, b) => a.path.split("/").length - b.path.split("/").length)
    .slice(0, MAX_MANIFESTS);
  const contents = await source.read(manifests);
  const importable = templates
    .filter(({ importWhen }) => importWhen.length > 0)
    .sort((a, b) => b.importWhen.length - a.importWhen.length);

  for (const [index, { path }] of manifests.entries()) {
    const manifest = parseManifest(path, contents[index]);
    const packages = { ...manifest.dependencies, ...manifest.devDependencies };
    const template =
      importable.find(({ importWhen }) => importWhen.every((name) => name in packages)) ??
      importable.find(({ builder }) => builder === "vite" && "vite" in packages);
    if (template) {
      return { root: path.slice(0, -"package.json".length), template, packageName: manifest.name };
    }
  }
  const kinds = importable
    .map(({ importWhen }) => importWhen.join(" and "))
    .concat("vite alone")
    .join("; or ");
  throw new RequestError(
    400,
    "unsupported_project",
    `No app was found. Import a folder whose package.json depends on: ${kinds}.`,
  );
}
