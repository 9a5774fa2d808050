import { setImmediate } from "node:timers/promises";
import type { TextChange, TextResult } from "../api/editor.ts";
import { RequestError } from "../platform/errors.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { filesAt } from "../projects/versions.ts";
import { type Checking, commitIfChecked } from "./checked-change.ts";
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

export async function changeText(
  project: Project,
  request: TextChange,
  checking: Checking,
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
  const tree = base.with({ [place.path]: withText(place.source, place, change.to) });
  const subject = `Change ${quoted(change.from)} to ${quoted(change.to)}`;
  const mendJourneys = (checked: Tree) => withJourneysReworded(checked, change);
  return commitIfChecked(project, { kind: "text", base, tree, subject, mendJourneys }, checking);
}
