import type { Finding } from "../findings.ts";
import { pageFollowsAddress, pageSurvivesReload } from "./addresses.ts";
import {
  type Agreement,
  type AgreementFacts,
  moveOf,
  type Probe,
  type Scene,
  type Trial,
} from "./agreement.ts";
import { valuesAreThere } from "./broken-values.ts";
import { dateKeepsItsDay } from "./dates.ts";
import { withNewExcusesOnly } from "./excuses.ts";
import { entriesStillLand } from "./landing.ts";
import { linkHasAPage } from "./links.ts";
import { numberIsFree } from "./numbering.ts";
import { editKeepsTheRest, rowIsTheOne } from "./overwriting.ts";
import { resetLinkLeadsToForm } from "./password-reset.ts";
import { pictureIsThere } from "./pictures.ts";
import { changeIsShown, recordIsShownOnce, restIsRefreshed } from "./refreshing.ts";
import { formShowsItsRecord } from "./reopening.ts";
import { figuresCountAllRows } from "./row-limit.ts";
import { editIsKept, entryIsKept } from "./saving.ts";
import { searchFinds } from "./searching.ts";
import { saveKeepsAccess } from "./shut-out.ts";
import { signInLetsIn } from "./signing-in.ts";
import { signOutIsShown } from "./signing-out.ts";
import { callStillAccepted } from "./still-accepted.ts";
import { roleStillAdmitted, roleStillStartsAtHome } from "./still-admitted.ts";
import { figureStillCounts, figureStillMoves } from "./still-counted.ts";
import { filterStillNarrows } from "./still-filtered.ts";
import { pageStillGuarded } from "./still-guarded.ts";
import { rowIsStillLinked } from "./still-linked.ts";
import { valuesStillLoad } from "./still-loaded.ts";
import {
  anchorsStillLead,
  formStillFilled,
  namesStillShow,
  pageStillLoads,
  pageStillOpens,
  recordsStillShow,
} from "./still-shown.ts";
import { formStillClears, rowsStillStored } from "./still-stored.ts";
import { stillReacts, stillWorks } from "./still-works.ts";
import { fieldIsStored } from "./stored-fields.ts";
import { entryIsStoredWhole } from "./stored-whole.ts";
import { textsAreThere } from "./text-keys.ts";

/** Each goes on from the page that the one before it left, so those that need it untouched come first. */
export const AGREEMENTS: Agreement[] = [
  resetLinkLeadsToForm,
  roleStillStartsAtHome,
  signInLetsIn,
  signOutIsShown,
  stillWorks,
  stillReacts,
  rowsStillStored,
  entriesStillLand,
  rowIsStillLinked,
  formStillClears,
  callStillAccepted,
  pageStillOpens,
  roleStillAdmitted,
  pageStillGuarded,
  pageStillLoads,
  anchorsStillLead,
  formStillFilled,
  namesStillShow,
  valuesStillLoad,
  figureStillCounts,
  figureStillMoves,
  valuesAreThere,
  textsAreThere,
  pictureIsThere,
  pageSurvivesReload,
  entryIsKept,
  fieldIsStored,
  entryIsStoredWhole,
  editKeepsTheRest,
  rowIsTheOne,
  recordIsShownOnce,
  changeIsShown,
  recordsStillShow,
  filterStillNarrows,
  editIsKept,
  restIsRefreshed,
  dateKeepsItsDay,
  figuresCountAllRows,
  linkHasAPage,
  pageFollowsAddress,
  searchFinds,
  formShowsItsRecord,
  numberIsFree,
  saveKeepsAccess,
];

export const seenBy = ({ kind }: Agreement, scene: Scene, facts: AgreementFacts): Scene =>
  kind === "regression" ? withNewExcusesOnly(scene, facts) : scene;

export async function tryAgreement(
  { agreement: name, subject, facts }: Trial,
  scene: Scene,
  probe: Probe,
): Promise<(Finding & { weight: "fault" | "warning" | "nothing" }) | undefined> {
  const agreement = AGREEMENTS.find((one) => one.name === name) as Agreement;
  const seen = seenBy(agreement, scene, facts);
  const breach =
    agreement.subjects(seen, facts).includes(subject) && (await agreement.test(subject, seen, probe, facts));
  const signature = `${name} ${subject}`;
  if (!breach) {
    return undefined;
  }
  const { unlessHeld, ...rest } = breach;
  const hasHeld = unlessHeld && facts.sight?.held?.includes(signature);
  const { route } = scene.before ?? scene.after;
  return {
    ...{ ...rest, signature, route },
    message: hasHeld ? `${rest.message} Before this change that worked.` : rest.message,
    kind: hasHeld ? "regression" : (agreement.kind ?? "disagreement"),
    likeness: subject === moveOf(scene) ? `${name} ${route}` : undefined,
    weight: (!hasHeld && unlessHeld) || (rest.isWarning ? "warning" : "fault"),
  };
}
