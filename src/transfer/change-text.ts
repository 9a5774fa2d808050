import { setImmediate } from "node:timers/promises";
import type { TextChange, TextResult } from "../api/editor.ts";
import type { Checker } from "../gates/checker.ts";
import type { CommitChecks } from "../gates/map/commit-checks.ts";
import type { GateReport } from "../gates/report.ts";
import { RequestError } from "../platform/errors.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { commitOnHead, filesAt } from "../projects/versions.ts";
import { type Candidates, clickedAmong, type Found } from "./clicked-text.ts";
import { checkNoSecrets } from "./no-secrets.ts";
import { isAlsoCompared, placesOf, withText } from "./shown-text.ts";

const CODE_FILE = /^(?!journeys\/|supabase\/).*\.([cm]?[jt]sx?|svelte|vue|html|json)$/;
// Each file is searched in one go, on the event loop.
const MAX_FILE_BYTES = 2 ** 17;
const MAX_QUOTED = 28;

const quoted = (text: string): string =>
  `"${text.length > MAX_QUOTED ? `${[...text].slice(0, MAX_QUOTED - 1).join("")}…` : text}"`;

async function findAll({ policy }: Project, tree: Tree, text: string): Promise<Found[]> {
  const found: Found[][] = [];
  for (const [path, bytes] of tree.files) {
    if (CODE_FILE.test(path) && bytes.length <= MAX_FILE_BYTES && policy.isWritable(path)) {
      await setImmediate();
      const source = bytes.toString();
      found.push(placesOf(text, path, source).map((place) => ({ ...place, path, source })));
    }
  }
  return found.flat();
}

function choose({ places: [only, ...others], mayBeData }: Candidates, from: string): Found {
  if (!only) {
    const message = `${quoted(from)} is not written in this part of the app's code: it comes from its data, or is put together from parts. Ask for the change in the chat.`;
    throw new RequestError(409, "text_not_found", message);
  }
  if (others.length > 0) {
    const message = `${quoted(from)} is written in ${others.length + 1} places, and it isn't clear which this is. Ask for the change in the chat.`;
    throw new RequestError(409, "text_ambiguous", message);
  }
  if (mayBeData) {
    const message = `${quoted(from)} may come from the app's code or from its data here. Ask for the change in the chat.`;
    throw new RequestError(409, "text_ambiguous", message);
  }
  if (isAlsoCompared(only.source, only)) {
    const message = `The app's logic also relies on the words ${quoted(from)}. Ask for the change in the chat.`;
    throw new RequestError(409, "text_ambiguous", message);
  }
  return only;
}

/** Saved checks find controls and text by their words. */
function withJourneysReworded(tree: Tree, { from, to }: TextChange): Tree {
  const journeys = [...tree.files.keys()].filter((path) => /^journeys\/.*\.json$/.test(path));
  const reworded = (path: string) =>
    (tree.text(path) ?? "").replaceAll(JSON.stringify(from), () => JSON.stringify(to));
  return tree.with(Object.fromEntries(journeys.map((path) => [path, reworded(path)])));
}

const failedIn = ({ results }: GateReport) => results.filter(({ status }) => status === "failed");

/** Changes one piece of text with no model. Like a run, it ends in a checked commit or changes nothing. */
export async function changeText(
  project: Project,
  request: TextChange,
  {
    checker,
    commitChecks,
    signal,
  }: { checker: Pick<Checker, "verify">; commitChecks: CommitChecks; signal: AbortSignal },
): Promise<TextResult> {
  const change = {
    ...request,
    from: request.from.replace(/\s+/g, " "),
    to: request.to.replace(/[\s\p{Cc}]+/gu, " "),
  };
  checkNoSecrets([["the new text", Buffer.from(change.to)]]);
  const base = await filesAt(project);
  const read = (path: string) =>
    (base.files.get(path)?.length ?? 0) <= MAX_FILE_BYTES ? base.text(path) : undefined;
  const place = choose(clickedAmong(await findAll(project, base, change.from), change, read), change.from);
  let tree = base.with({ [place.path]: withText(place.source, place, change.to) });
  const options = { base, signal, earlier: await commitChecks.mapOf(project.id) };
  let report = await checker.verify(project, tree, options);
  if (
    failedIn(report)
      .map(({ gate }) => gate)
      .join() === "journeys"
  ) {
    tree = withJourneysReworded(tree, change);
    report = await checker.verify(project, tree, options);
  }
  if (!report.passed) {
    const fault = failedIn(report)[0]?.faults[0]?.message.split("\n")[0];
    throw new RequestError(
      409,
      "text_breaks_app",
      `With this text the app fails a check, so nothing changed. ${fault}`,
    );
  }

  const subject = `Change ${quoted(change.from)} to ${quoted(change.to)}`;
  const commit = await commitOnHead(project, subject, (head) => {
    if (head.id !== base.id) {
      throw new RequestError(
        409,
        "head_moved",
        "The app changed while this was checked. Make the change again.",
      );
    }
    return tree;
  });
  await (commit && commitChecks.keep(project.id, commit, report));
  return { commit, gaps: report.gaps, verified: report.verified, unverified: report.unverified };
}
