import type { ImportResult } from "../api/projects.ts";
import { findSecrets } from "../gates/secrets.ts";
import { messageOf, RequestError } from "../platform/errors.ts";
import { pathAndParents, plainPath } from "../platform/policy/path-spelling.ts";
import type { Policy } from "../platform/policy/policy.ts";
import { covering, type WritePolicy } from "../platform/policy/write-policy.ts";
import type { Previews } from "../preview/previews.ts";
import { checkUsable } from "../preview/usable-template.ts";
import { titleFrom } from "../projects/naming.ts";
import type { Project, Projects } from "../projects/projects.ts";
import { Tree } from "../projects/tree.ts";
import { findApp } from "./find-app.ts";
import { checkNoSecrets } from "./no-secrets.ts";
import type { Source, SourceEntry } from "./source.ts";

const MAX_REPORTED = 200;
// The app works without these, and their keys are mostly made up, so one is no reason to refuse it all.
const SAMPLES_AND_NOTES = /(^|\/)\.env[^/]*$|\.mdx?$/i;

type Imported = { project: Project; leftOut: ImportResult["leftOut"] };
type LeaveOut = (path: string) => ImportResult["leftOut"][number] | undefined;

/** Names the outermost folder that a rule covers, so that `node_modules` is one line of the report. */
function leaveOutBy(rules: Policy["imports"]["leaveOut"]): LeaveOut {
  const matchers = rules.map(({ paths, reason }) => ({ covers: covering(paths), reason }));
  const verdicts = new Map<string, string | undefined>();
  return (path) => {
    for (const part of pathAndParents(path)) {
      if (!verdicts.has(part)) {
        verdicts.set(part, matchers.find(({ covers }) => covers(part))?.reason);
      }
      const reason = verdicts.get(part);
      if (reason) {
        return { path: part, reason };
      }
    }
    return undefined;
  };
}

function sortOut<Entry extends SourceEntry>(entries: Entry[], root: string, leaveOut: LeaveOut) {
  const kept = new Map<string, Entry>();
  const leftOut = new Map<string, string>();
  for (const entry of entries) {
    const isInside = entry.path.startsWith(root);
    const path = isInside ? entry.path.slice(root.length) : entry.path;
    const byRule = leaveOut(path);
    if (byRule) {
      leftOut.set(byRule.path, byRule.reason);
    } else if (!isInside || entry.isLink) {
      leftOut.set(path, isInside ? "A symbolic link or a submodule." : `Outside the app's folder, ${root}.`);
    } else {
      try {
        kept.set(plainPath(path), entry);
      } catch (error) {
        leftOut.set(path, messageOf(error));
      }
    }
  }
  return { kept, leftOut: [...leftOut].slice(0, MAX_REPORTED).map(([path, reason]) => ({ path, reason })) };
}

function checkFits(kept: ReadonlyMap<string, SourceEntry>, policy: WritePolicy): void {
  try {
    policy.checkSize(new Map([...kept].map(([path, { size }]) => [path, { length: size }])));
  } catch (error) {
    throw new RequestError(413, "too_large", messageOf(error));
  }
  const clash = [...kept.keys()]
    .flatMap((path) => pathAndParents(path).slice(0, -1))
    .find((folder) => kept.has(folder));
  if (clash) {
    throw new RequestError(
      400,
      "invalid_zip",
      `${clash} is both a file and a folder. Zip the project's folder again.`,
    );
  }
}

/** Makes a project with one commit from existing code. Nothing is stored unless all of it passes. */
export async function importProject<Entry extends SourceEntry>(
  source: Source<Entry>,
  { projects, policy, previews }: { projects: Projects; policy: Policy; previews: Previews },
  accountId?: string,
): Promise<Imported> {
  const leaveOut = leaveOutBy(policy.imports.leaveOut);
  const candidates = source.entries.filter(({ path, isLink }) => !isLink && !leaveOut(path));
  const { root, template, packageName } = await findApp(source, candidates, projects.templates);
  await checkUsable(previews, template);
  const { kept, leftOut } = sortOut(source.entries, root, leaveOut);
  checkFits(kept, projects.policyFor(template));

  const contents = await source.read([...kept.values()]);
  const whole = new Tree([...kept.keys()].map((path, index) => [path, contents[index] as Buffer]));
  const notes = [...whole.files.keys()].filter(
    (path) => SAMPLES_AND_NOTES.test(path) && findSecrets(whole.text(path) ?? "").length > 0,
  );
  leftOut.push(...notes.map((path) => ({ path, reason: "It holds something shaped like a secret key." })));
  const tree = whole.with(Object.fromEntries(notes.map((path) => [path, null])));
  checkNoSecrets(tree.files);

  const name = root.split("/").at(-2) ?? packageName ?? "Imported app";
  const title = titleFrom(name.replace(/[-_]+/g, " "));
  const project = await projects.create(title, template, accountId, (id, insert) =>
    projects.repository(id).commit({ parent: null, tree, message: `Import ${title}`, fence: insert }),
  );
  return { project, leftOut };
}
