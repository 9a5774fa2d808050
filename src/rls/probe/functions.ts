import type { Routine } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import type { Person } from "../seed/people.ts";
import type { Outcome } from "../shadow/shadow.ts";
import { callsTo, tablesUsedBy } from "./calls.ts";
import { copiedFrom } from "./copies.ts";
import type { Reach, Scene, Target } from "./scene.ts";
import { effectsSince, showsHiddenCell, snapshot, withoutHidden } from "./snapshots.ts";
import { roleOf } from "./visibility.ts";

export function mayWrite(scene: Scene, routine: Routine): boolean {
  return /\b(insert|update|delete|merge|truncate|execute)\b/i.test(
    scene.model.mentions.ofRoutine(routine).text,
  );
}

export function functionTarget(scene: Scene, routine: Routine): Target {
  const { shadow, model } = scene;
  const { text } = model.mentions.ofRoutine(routine);
  const tables = tablesUsedBy(scene, routine);
  const writes = mayWrite(scene, routine);
  const returnsData = !/^(boolean|void)$/.test(routine.returns);
  const answers = returnsData || /\braise\b/i.test(text);
  // The text of an exception reaches the caller too.
  const wordsOf = ({ rows, error }: Outcome): string =>
    error?.code.startsWith("P0") ? error.message : returnsData ? rows.join("\n").trim() : "";
  const through = tables
    .slice(0, 4)
    .map(({ label }) => label)
    .join(", ");
  const answerOf = (person: Person, call: string): string =>
    shadow.trial(() => wordsOf(shadow.read(person.caller, call)));
  return {
    label: routine.label,
    kind: "function",
    consults: new Set(answers || writes ? [...tables, ...model.consultedBy(tables)] : []),
    text,
    probe(person, depth) {
      if (!routine.callableBy.includes(roleOf(person)) || !(answers || writes)) {
        return [];
      }
      const before = snapshot(scene, tables);
      const reached: Reach[] = [];
      const answered = new Map<string, string>();
      for (const call of callsTo(scene, routine, person, depth === "full" ? 60 : 8)) {
        shadow.trial(() => {
          const outcome = routine.procedure
            ? shadow.write(person.caller, call)
            : shadow.read(person.caller, call);
          const mayHaveWritten = writes && !outcome.error;
          if (mayHaveWritten && reached.length === 0) {
            reached.push(...effectsSince(scene, before, person, routine.label));
          }
          if (mayHaveWritten && depth === "full" && person.partner && reached.length === 0) {
            for (const { label } of copiedFrom(scene, before, person, call)) {
              reached.push({
                object: routine.label,
                operation: "read",
                how: "row",
                plain: true,
                through: label,
              });
            }
          }
          if (wordsOf(outcome) !== "") {
            answered.set(call, wordsOf(outcome));
          }
        });
      }
      if (answered.size === 0) {
        return reached;
      }
      const innocent = withoutHidden(scene, before, person, () =>
        [...answered.keys()].map((call) => answerOf(person, call)),
      );
      const leaks = [...answered].some(([call, answer], place) => {
        // Words of the function's own, such as "not found" or "forbidden", tell nothing about a row.
        const explained = new Set(
          tokensOf(
            `${innocent[place]} ${call} ${literalsIn(text).filter((word) => /\D/.test(word))} true false null t f`,
          ),
        );
        const telling = tokensOf(answer).filter((token) => !explained.has(token));
        // New ids and random values differ from one call to the next; stored ones don't.
        const stable = [1, 2].reduce(
          (kept) => (kept.length > 0 ? intersection(kept, answerOf(person, call)) : kept),
          telling,
        );
        return stable.length > 0 || showsHiddenCell(scene, before, person, answer, call);
      });
      return leaks
        ? [...reached, { object: routine.label, operation: "read", how: "row", plain: true, through }]
        : reached;
    },
  };
}

function tokensOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}-]+/gu) ?? [];
}

function intersection(tokens: string[], text: string): string[] {
  const others = new Set(tokensOf(text));
  return tokens.filter((token) => others.has(token));
}
