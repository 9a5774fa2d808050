import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { gapsOf } from "../api/gaps.ts";
import { describeStep, journeySchema, MAX_JOURNEYS, type Step } from "../api/journeys.ts";
import type { Replayed } from "../browser/play.ts";
import type { App } from "../preview/app.ts";
import type { Tree } from "../projects/tree.ts";
import type { FoundFault, Gate } from "./gate.ts";
import type { GateResult } from "./report.ts";
import { faultOf, isOffline } from "./use/finding-faults.ts";

const JOURNEY = /^journeys\/.+\.json$/i;

type Journey = { file: string; name: string; steps: Step[] };

const isJourney = (one: Journey | FoundFault<string>): one is Journey => !("message" in one);

const filesIn = (tree: Tree): string[] => [...tree.files.keys()].filter((path) => JOURNEY.test(path)).sort();

function read(tree: Tree, file: string): Journey | FoundFault<string> {
  const text = new TextDecoder().decode(tree.files.get(file));
  const errors: ParseError[] = [];
  const parsed = journeySchema.safeParse(parse(text, errors, { allowTrailingComma: true }));
  const [syntax] = errors;
  if (syntax) {
    const line = text.slice(0, syntax.offset).split("\n").length;
    return {
      file,
      line,
      evidence: file,
      message: `This isn't JSON (${printParseErrorCode(syntax.error)}). Correct it.`,
    };
  }
  if (!parsed.success) {
    const [key, index] = parsed.error.issues[0]?.path ?? [];
    const where = typeof index === "number" ? `Step ${index + 1}` : String(key ?? "The file");
    const message = `${where}: ${parsed.error.issues[0]?.message}. A journey is {"name": "…", "steps": […]}.`;
    return { file, evidence: file, message };
  }
  return { file, name: parsed.data.name ?? file, steps: parsed.data.steps };
}

/** What the file says, however it is laid out. */
function meaningOf(tree: Tree, file: string): string {
  const journey = read(tree, file);
  return "message" in journey ? (tree.text(file) ?? "") : JSON.stringify(journey.steps);
}

function changesSince(base: Tree | undefined, tree: Tree): NonNullable<GateResult["journeys"]> {
  return (base ? filesIn(base) : []).flatMap((file) => {
    const change = tree.files.has(file) ? ("changed" as const) : ("removed" as const);
    return change === "changed" && meaningOf(base as Tree, file) === meaningOf(tree, file)
      ? []
      : [{ file, change }];
  });
}

function faultsOf(app: App, { file, name, steps }: Journey, replayed: Replayed): FoundFault<string>[] {
  const { failure, findings, problems, image } = replayed;
  // A journey that was rewritten can't plead that it failed before.
  const own = `${file} ${JSON.stringify(steps)}`;
  const found = findings
    .filter((finding) => !isOffline(finding) && (failure || !finding.request?.unlessWorks))
    .map((finding) => faultOf(app, { ...finding, image }))
    .map((fault) => ({ ...fault, message: `In the journey "${name}": ${fault.message}`, evidence: file }));
  if (!failure) {
    return found;
  }
  const { index, problem } = failure;
  const step = describeStep(steps[index] as Step);
  const stopped = {
    kind: "journey" as const,
    file,
    message: `The journey "${name}" stops at step ${index + 1} (${step}): ${problem} Mend the app, or the journey if the user asked for this change.`,
    steps: steps.slice(0, index + 1),
    reply: problems.at(-1)?.reply,
    identity: `${own} ${index}`,
    mayBeWaived: true,
    evidence: file,
    image,
  };
  return [...found, stopped];
}

const checksIn = ({ steps }: Journey): number =>
  steps.filter((step) => "see" in step || "not_see" in step).length;

/** Head's journeys that the change removes, or leaves with less to check. */
function droppedSince(base: Tree | undefined, tree: Tree, kept: Journey[]): Journey[] {
  const before = (base ? filesIn(base) : []).map((file) => read(base as Tree, file)).filter(isJourney);
  const isKept = (old: Journey) =>
    kept.some((now) =>
      now.file === old.file
        ? checksIn(now) >= checksIn(old)
        : meaningOf(tree, now.file) === JSON.stringify(old.steps),
    );
  return before.filter((old) => !isKept(old));
}

/** The flows that were saved in `journeys/` still work. One whose code and tables the change leaves alone isn't replayed. */
export const journeysGate: Gate<string> = {
  name: "journeys",
  async check(app, { world, base, suspects, isApproved }) {
    const files = filesIn(app.tree).filter(
      (file) => suspects?.some(({ evidence }) => evidence === file) ?? true,
    );
    const changes = changesSince(base, app.tree);
    const listed = changes.length > 0 ? { journeys: changes } : {};
    if (files.length > MAX_JOURNEYS) {
      return {
        faults: [
          { message: `There are ${files.length} journeys. Keep the ${MAX_JOURNEYS} that matter most.` },
        ],
      };
    }
    const all = files.map((file) => read(app.tree, file));
    const journeys = all.filter(isJourney);
    const unreadable = all.filter((one): one is FoundFault<string> => !isJourney(one));
    const dropped =
      suspects || isApproved || unreadable.length > 0 ? [] : droppedSince(base, app.tree, journeys);
    if (journeys.length + dropped.length === 0) {
      return { faults: unreadable, note: "The app has no journeys.", ...listed };
    }
    const obstacle = await world.obstacle();
    if (obstacle) {
      return unreadable.length > 0 ? { faults: unreadable } : { skipped: obstacle, ...listed };
    }
    return world.inTurn(async () => {
      const carried = suspects ? [] : await world.carryJourneys(files);
      const due = journeys.filter(({ file }) => !carried.includes(file));
      const lists = [...due, ...dropped].map(({ steps }) => steps);
      const results = lists.length > 0 ? await world.session.replay(lists) : [];
      const pairs = due.map((journey, index) => [journey, results[index] as Replayed] as const);
      for (const [{ file }, { failure, findings, files: ran, targets, routes }] of pairs) {
        world.mapNotes.addJourney(file, {
          files: ran,
          targets,
          routes,
          hasPassed: !failure && findings.length === 0,
        });
      }
      const lost = dropped.filter((_, index) => results[due.length + index]?.failure);
      const notes = [
        due.length > 0 && `Replayed: ${due.map(({ name }) => name).join("; ")}.`,
        carried.length > 0 && `The change leaves alone: ${carried.join(", ")}.`,
      ];
      return {
        faults: [...unreadable, ...pairs.flatMap(([journey, result]) => faultsOf(app, journey, result))],
        note: notes.filter(Boolean).join(" "),
        gaps: gapsOf(
          "waived",
          lost.map(
            ({ name }) =>
              `The journey "${name}" no longer works, and this change removes it or some of its checks without the user's yes.`,
          ),
        ),
        pictures: pairs.flatMap(([{ name }, { image, failure }]) =>
          image && !failure ? [{ caption: name, image }] : [],
        ),
        ...listed,
      };
    });
  },
};
