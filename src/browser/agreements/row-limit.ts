// A figure doesn't depend on the API's limit of rows. Cutting a short reply shows that as well as filling a long one.
import { ROW_LIMIT } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { type Agreement, marksIn, textOf } from "./agreement.ts";
import { isFigure, linesOf, wordsOf } from "./figures.ts";

const figuresIn = (seen: Observation): string[] => linesOf(seen).filter(isFigure).sort();

/** The page's list comes from another query, which has a bound, and stays as it is when this one is cut. */
function isListedApart(table: string, whole: Observation, cut: Observation): boolean {
  const count = (targets: string[]) => targets.filter((target) => target === table).length;
  return (
    count(whole.traffic.reads) > count(whole.traffic.readWhole) &&
    `${marksIn(textOf(whole))}` === `${marksIn(textOf(cut))}`
  );
}

export const figuresCountAllRows: Agreement = {
  name: "figures count all rows",
  isOfOwnCode: true,
  subjects: ({ before, after }, { added }) =>
    before
      ? []
      : after.traffic.readWhole
          .filter((table) => added.includes(table))
          .map((table) => `${table} ${after.route}`),
  async test(subject, { steps, after }, probe, { tallied }) {
    const table = subject.slice(0, subject.lastIndexOf(" "));
    const cut = await probe([{ row_limit: 1, table }, ...steps], { isTelling: true });
    await probe([{ row_limit: ROW_LIMIT, table }]);
    if (!cut || cut.findings.length > 0 || cut.route !== after.route) {
      return undefined;
    }
    const [whole, fewer] = [figuresIn(after), figuresIn(cut)];
    const [pair] = fewer
      .filter((line) => !whole.includes(line))
      .flatMap((line) =>
        whole
          .filter((other) => !fewer.includes(other) && wordsOf(other) === wordsOf(line))
          .map((other) => [other, line]),
      );
    const call = { target: table, methods: ["select"], columns: [] };
    const isShorter = cut.screen.text.length < after.screen.text.length;
    if (!pair) {
      const message = `A list of "${table}" ends after ${ROW_LIMIT.toLocaleString("en")} rows, with no way to the rest. Page it with range().`;
      return isShorter ? { message, isWarning: true } : undefined;
    }
    // A clock or a random number changes by itself.
    const again = await probe(steps);
    if (!again || `${figuresIn(again)}` !== `${whole}`) {
      return undefined;
    }
    const showsRows = isShorter || (marksIn(textOf(after)).length > 0 && !isListedApart(table, after, cut));
    return {
      message: `"${pair[0]?.slice(0, 80)}" is worked out from the rows of one reply from "${table}", which the API cuts at ${ROW_LIMIT.toLocaleString("en")}, so it will be wrong from then on. With the reply cut short it reads "${pair[1]?.slice(0, 80)}". Count with { count: "exact" }, sum in a database function, or ask for a bounded span.`,
      request: { call },
      // The length of a list that is shown stays true of that list. A figure that is stored apart speaks of the table.
      isWarning: showsRows && !tallied.includes(table),
    };
  },
};
