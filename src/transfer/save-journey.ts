import type { NewJourney, TextResult } from "../api/editor.ts";
import { RequestError } from "../platform/errors.ts";
import type { Project } from "../projects/projects.ts";
import { filesAt } from "../projects/versions.ts";
import { type Checking, commitIfChecked } from "./checked-change.ts";

function fileFor(name: string): string {
  const words = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["journey"];
  return `journeys/${words.join("-")}.json`;
}

/** The journeys gate replays it, so one that doesn't work from a fresh state is refused. */
export async function saveJourney(
  project: Project,
  journey: NewJourney,
  checking: Checking,
): Promise<TextResult> {
  const base = await filesAt(project);
  const file = project.policy.writablePath(fileFor(journey.name));
  if (base.files.has(file)) {
    throw new RequestError(
      409,
      "journey_exists",
      `There is a journey in ${file} already. Choose another name.`,
    );
  }
  const tree = base.with({ [file]: `${JSON.stringify(journey, null, 2)}\n` });
  const subject = `Save the journey "${journey.name}"`;
  return commitIfChecked(project, { kind: "journey", base, tree, subject }, checking);
}
