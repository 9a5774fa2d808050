// Whoever means to take a value off a page takes away its markup. One that goes while that stays was lost on the way.
import {
  type Agreement,
  type AgreementFacts,
  isCutOff,
  isSameLook,
  marksIn,
  recordOf,
  recordsIn,
  type Scene,
  textOf,
} from "./agreement.ts";

const MAX_KEPT = 40;
const MAX_PER_PAGE = 3;
const PICTURE = "an uploaded picture";

type Shown = Pick<Scene["after"], "screen">;

export const valuesOn = (seen: Shown): string[] => [
  ...(seen.screen.showsUpload ? [PICTURE] : []),
  ...[...new Set(marksIn(textOf(seen)))].slice(0, MAX_KEPT),
];

function lostValues(scene: Scene, { sight, keepsMarkup, isAtHead }: AgreementFacts): string[] {
  const { after } = scene;
  const { values = [], route } = sight ?? {};
  const shown = [...valuesOn(after), ...marksIn(textOf(after))];
  const missing = values.filter((value) => !shown.includes(value));
  if (isAtHead) {
    return missing;
  }
  if (!keepsMarkup || !isSameLook(scene, sight) || after.route !== route || isCutOff(after)) {
    return [];
  }
  const records = recordsIn(after).filter((record) => sight?.records.includes(record));
  // A page may rightly shorten or swap a text that it gets.
  const isLost = (mark: string) =>
    records.includes(recordOf(mark)) &&
    !after.traffic.delivered.includes(mark) &&
    shown.every((other) => recordOf(other) !== recordOf(mark) || values.includes(other));
  const hasAllRecords = records.length === sight?.records.length;
  return missing
    .filter((value) => (value === PICTURE ? hasAllRecords : isLost(value)))
    .slice(0, MAX_PER_PAGE);
}

export const valuesStillLoad: Agreement = {
  name: "values still load",
  kind: "regression",
  needs: "records",
  subjects: (scene, facts) => lostValues(scene, facts).map((value) => `${facts.sight?.route} ${value}`),
  test: async (subject, { after }) => ({
    message: subject.endsWith(PICTURE)
      ? `Before this change ${after.route} showed ${PICTURE}, and now it doesn't, though its markup is still there. Look at the query's columns, and at the address that is stored.`
      : `Before this change ${after.route} showed a saved value that it no longer loads, though its markup is still there. It is the text that the steps enter as "${subject.split(" ").at(-1)}". Look at the query's columns and joins.`,
  }),
};
