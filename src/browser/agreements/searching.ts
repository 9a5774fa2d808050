// A search finds what is listed, whatever is typed, and gives the list back when it is emptied.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import type { Named } from "../observations.ts";
import {
  type Agreement,
  type Breach,
  fillsIn,
  moveOf,
  type Probe,
  recordsIn,
  type Scene,
} from "./agreement.ts";

/** These mean something in a filter of the API's, or in a regular expression. */
const PUNCTUATED = "Smith, Ann (2";

export const typing = ({ name, nth }: Named, text: string): Step[] => [
  { fill: name, with: text, ...(nth && { nth }) },
  { press: "Enter" },
];

/**
 * Looks for the newest record, since the oldest may be the person's name in the page's frame. Only the start of its mark
 * is typed, so "Nothing for …" doesn't show it. A phone begins it with a capital.
 */
export function searchSteps(field: Named, seen: Observation): Step[] {
  const newest = recordsIn(seen).toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return typing(field, (newest.at(-1) ?? "sample").replace("s", "S"));
}

function searchIn({ steps, before }: Scene) {
  const [typed] = fillsIn(steps);
  const field = before?.screen.controls.find(({ role, name }) => role === "search" && name === typed?.fill);
  const record = recordsIn(before).find((one) => one === typed?.with.toLowerCase());
  return field && { field, record };
}

type Test = (field: Named, record: string, scene: Scene, probe: Probe) => Promise<Breach | undefined>;

const TESTS: Record<string, Test> = {
  async finds(field, record, { after }, probe) {
    if (recordsIn(after).includes(record) || after.screen.needsOutside) {
      return undefined;
    }
    return recordsIn(await probe(typing(field, record))).includes(record)
      ? { message: "finds a record only if the letters' case is the same.", unlessHeld: "warning" }
      : // It may be for numbers, or for what the list doesn't show.
        { message: "doesn't find a listed record by its own words.", unlessHeld: "nothing" };
  },
  async "takes any text"(field, _record, _scene, probe) {
    const seen = await probe(typing(field, PUNCTUATED), { isTelling: true });
    const crash = seen?.findings.find(({ kind }) => kind === "crash");
    if (crash) {
      return { message: `breaks on "${PUNCTUATED}". ${crash.message}. Match the text as it is.` };
    }
    return seen?.traffic.wasRefused
      ? {
          message: `sends a request that fails for "${PUNCTUATED}". Inside or(), put the text in double quotes.`,
          unlessHeld: "warning",
        }
      : undefined;
  },
  async "gives the list back"(field, record, _scene, probe) {
    await probe(typing(field, "nothing like it"));
    const seen = await probe(typing(field, ""));
    return seen?.findings.length === 0 && !recordsIn(seen).includes(record) && !seen.screen.needsOutside
      ? { message: "doesn't bring the list back when it is emptied.", unlessHeld: "warning" }
      : undefined;
  },
};

export const searchFinds: Agreement = {
  name: "search",
  isRemembered: true,
  subjects(scene) {
    const search = searchIn(scene);
    const isInPlace = search && scene.after.route === scene.before?.route;
    const aspects = {
      finds: search?.record,
      "takes any text": isInPlace,
      "gives the list back": isInPlace && search.record,
    };
    return Object.entries(aspects).flatMap(([aspect, isDue]) =>
      isDue ? [`${aspect}: ${moveOf(scene)}`] : [],
    );
  },
  async test(subject, scene, probe) {
    const search = searchIn(scene);
    const test = TESTS[subject.split(":")[0] as string] as Test;
    const breach = search && (await test(search.field, search.record ?? "", scene, probe));
    return (
      breach && {
        ...breach,
        message: `"${search.field.name}" ${breach.message}`,
        places: search.field.places,
      }
    );
  },
};
