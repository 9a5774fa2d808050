import { z } from "zod";
import { named } from "../../api/step-words.ts";
import { PreviewError, Refusal } from "../../platform/errors.ts";
import { readManifest } from "../../platform/policy/dependency-changes.ts";
import { packageFault } from "../../platform/policy/package-policy.ts";
import { withEndingsOf } from "../../projects/stage/text-file.ts";
import { previewChange } from "./file-change.ts";
import { latestVersion } from "./npm-registry.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const MANIFEST = "package.json";

function refuseAll(faults: string[]): never {
  throw new Refusal(`No package was added:\n${faults.map((fault) => `- ${fault}.`).join("\n")}`);
}

/** The names that are not installed yet, once all of them have passed the lists. */
function missingPackages(names: string[], { policy, stage }: ToolContext<"policy" | "stage">): string[] {
  if (names.length > policy.packages.maxPerCall) {
    refuseAll([`One call takes at most ${policy.packages.maxPerCall} packages. Split the list`]);
  }
  const installed = readManifest(stage.tree.text(MANIFEST) ?? "{}").packages;
  const missing = [...new Set(names)].filter((name) => !Object.hasOwn(installed, name));
  const faults = missing.flatMap((name) => {
    const fault = packageFault(name, policy.packages);
    return fault ? [`${JSON.stringify(name)} ${fault}`] : [];
  });
  return faults.length > 0 ? refuseAll(faults) : missing;
}

async function lookUpRanges(
  names: string[],
  { settings, signal }: ToolContext<"settings">,
): Promise<Record<string, string>> {
  const faults: string[] = [];
  const found = await Promise.all(
    names.map(async (name) => {
      try {
        return [[name, `^${await latestVersion(name, settings.env, signal)}`]];
      } catch (error) {
        if (!(error instanceof Refusal)) {
          throw error;
        }
        faults.push(`"${name}" ${error.message}`);
        return [];
      }
    }),
  );
  return faults.length > 0 ? refuseAll(faults) : Object.fromEntries(found.flat());
}

function withDependencies(text: string, added: Record<string, string>): string {
  const manifest: { dependencies?: Record<string, string> } = JSON.parse(text);
  const sorted = Object.entries({ ...manifest.dependencies, ...added }).sort(([a], [b]) =>
    a.localeCompare(b, "en"),
  );
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? "  ";
  return withEndingsOf(
    text,
    `${JSON.stringify({ ...manifest, dependencies: Object.fromEntries(sorted) }, null, indent)}\n`,
  );
}

/**
 * Done before `package.json` changes, so that a package which can't be used is never recorded. Gives the
 * changes to write: the manifest and its lockfile.
 */
export async function installFor(
  manifest: string | Buffer,
  names: string[],
  { previews, appFor, project, stage, signal }: ToolContext<"previews" | "appFor" | "project" | "stage">,
): Promise<Record<string, string | Buffer | null>> {
  try {
    const changes = await previews.withManifest(stage.tree, manifest, signal);
    await previews.preparePackages(await appFor(project, stage.tree.with(changes)), signal, names);
    return changes;
  } catch (error) {
    throw error instanceof PreviewError ? new Refusal(`No package was added. ${error.message}`) : error;
  }
}

export const npmInstall = defineTool({
  name: "npm_install",
  description:
    "Add npm packages to the project, all or none. Give names only; the latest versions are recorded.",
  input: z.object({
    packages: z.array(z.string().max(300)).min(1).describe('Such as ["date-fns", "@dnd-kit/core"]'),
  }),
  step: ({ packages }) => ({ verb: "add", object: named(packages) }),
  pausesClock: true,
  effect: "changes",
  uses: ["policy", "settings", "stage", "previews", "appFor", "project"],
  async preview({ packages }, context) {
    missingPackages(packages, context);
    return { path: MANIFEST, command: `npm install ${packages.join(" ")}` };
  },
  async run({ packages }, context) {
    const missing = missingPackages(packages, context);
    if (missing.length === 0) {
      return { text: `Already installed: ${packages.join(", ")}.` };
    }
    const added = await lookUpRanges(missing, context);
    const before = context.stage.tree.text(MANIFEST) ?? "{}";
    const after = withDependencies(before, added);
    const changes = await installFor(after, missing, context);
    context.stage.checkUnlocked(Object.keys(changes));
    await context.stage.writeAsService(changes);
    const stale = Object.keys(changes).filter((path) => changes[path] === null);
    const note = stale.length > 0 ? ` package-lock.json replaces ${stale.join(" and ")}.` : "";
    const names = Object.entries(added).map(([name, range]) => `${name}@${range}`);
    return {
      text: `Added ${names.join(", ")}.${note}`,
      details: previewChange({ path: MANIFEST, before, after }),
    };
  },
});
