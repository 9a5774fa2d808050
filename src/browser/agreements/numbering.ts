// A record can still be added after an older one was deleted, which a number made of a count doesn't allow.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { atRow, inAnotherRow } from "../explore/twins.ts";
import { type Agreement, buttonOf, moveOf } from "./agreement.ts";

const clashIn = (seen?: Observation) =>
  seen?.findings.find(({ request }) => request?.cause === "takenNumber");

export const numberIsFree: Agreement = {
  name: "number is free",
  subjects: (scene, { adding }) => (adding ? [moveOf(scene)] : []),
  async test(_, scene, probe, { adding = [] }) {
    const { toPage, fromRow } = atRow(scene);
    const add = (letter: string) =>
      probe(
        adding.map(
          (step): Step =>
            "fill" in step ? { ...step, with: step.with.replace(/^sample\d+/, `$&${letter}`) } : step,
        ),
        { isTelling: true },
      );
    let clash = clashIn(await add("x"));
    // The first row of a list is mostly the newest, and deleting that leaves no gap.
    const page = !clash && (await add("y")) && (await probe(toPage));
    const older = page && inAnotherRow(fromRow, page);
    if (older && (await probe(older))) {
      clash = clashIn(await add("z"));
    }
    return (
      clash && {
        message: `Once "${buttonOf(scene)}" has removed a record that isn't the newest, no other can be added. ${clash.message}`,
        request: clash.request,
      }
    );
  },
};
