import { policiesFor, type Relation, type Routine } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import type { Fault } from "../faults.ts";
import { NOTICES, SAID, SECRET, UNEXPOSED } from "../names.ts";
import type { Person } from "../seed/people.ts";
import { permits } from "../sql/openings.ts";
import { ASKS_WHO } from "./asks-who.ts";
import { callsTo } from "./calls.ts";
import type { Scene } from "./scene.ts";

/**
 * A function that puts any caller's words among people's notices, where they read as the app's own. Those whom it
 * picks, such as the administrators, may have no seeded row, so it is enough that it runs.
 */
export function openNotice(scene: Scene, routine: Routine, stranger: Person): Fault[] {
  const { model, shadow, openings } = scene;
  const words = routine.parameters.find(
    ({ name, type }) => type === "text" && SAID.test(name.replace(/^(p|in)?_/, "")),
  );
  if (
    !words ||
    !routine.definer ||
    !routine.callableBy.includes("authenticated") ||
    ASKS_WHO.test(model.mentions.ofRoutine(routine).text) ||
    routine.parameters.some(({ name }) => SECRET.test(name))
  ) {
    return [];
  }
  const isInbox = (table: Relation): boolean =>
    NOTICES.test(table.name) &&
    model.people(table).length > 0 &&
    policiesFor(table, "authenticated", "select").length > 0 &&
    !permits(openings, table.label, "insert", true);
  const inbox = (routine.body.match(/\binsert\s+into\b[^;]*/gi) ?? [])
    .filter((sql) => wordsIn(sql).has(words.name))
    .flatMap((sql) => model.mentions.relationsIn(sql))
    .find(isInbox);
  const runs = (call: string): boolean => shadow.trial(() => !shadow.write(stranger.caller, call).error);
  if (
    !inbox ||
    permits(openings, routine.label, "insert", true) ||
    !callsTo(scene, routine, stranger, 4).some(runs)
  ) {
    return [];
  }
  return [
    {
      code: "bypass",
      severity: UNEXPOSED.test(routine.label) ? "review" : "error",
      object: routine.label,
      message: `${routine.label} puts its caller's words in other people's ${inbox.label}, and never asks who is calling.`,
      fix: `Check at the start of ${routine.label} that the caller may send this, or revoke execute on it from public, anon, authenticated: all three.`,
      involves: [routine.label, inbox.label],
    },
  ];
}
