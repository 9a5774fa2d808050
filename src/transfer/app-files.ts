import type { ImportResult } from "../api/projects.ts";
import { findSecrets } from "../gates/secrets.ts";
import { messageOf, RequestError } from "../platform/errors.ts";
import { pathAndParents, plainPath } from "../platform/policy/path-spelling.ts";
import type { Policy } from "../platform/policy/policy.ts";
import { covering, type WritePolicy } from "../platform/policy/write-policy.ts";
import { Tree } from "../projects/tree.ts";
import type { Source, SourceEntry } from "./source.ts";

const MAX_REPORTED = 200;
// The app works without these, and their keys are mostly made up, so one is no reason to refuse it all.
const SAMPLES_AND_NOTES = /(^|\/)\.env[^/]*$|\.mdx?$/i;

export type LeaveOut = (path: string) => ImportResult["leftOut"][number] | undefined;

/** Names the outermost folder that a rule covers, so that `node_modules` is one line of the report. */
export function leaveOutBy(rules: Policy["imports"]["leaveOut"]): LeaveOut {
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

/** The files under `root` that a project takes, and why it takes none of the others. */
export async function appFilesIn<Entry extends SourceEntry>(
  source: Source<Entry>,
  root: string,
  rules: { leaveOut: LeaveOut; policy: WritePolicy },
): Promise<{ tree: Tree; leftOut: ImportResult["leftOut"] }> {
  const { kept, leftOut } = sortOut(source.entries, root, rules.leaveOut);
  checkFits(kept, rules.policy);
  const contents = await source.read([...kept.values()]);
  const whole = new Tree([...kept.keys()].map((path, index) => [path, contents[index] as Buffer]));
  const notes = [...whole.files.keys()].filter(
    (path) => SAMPLES_AND_NOTES.test(path) && findSecrets(whole.text(path) ?? "").length > 0,
  );
  leftOut.push(...notes.map((path) => ({ path, reason: "It holds something shaped like a secret key." })));
  return { tree: whole.with(Object.fromEntries(notes.map((path) => [path, null]))), leftOut };
}
