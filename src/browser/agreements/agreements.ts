import type { Finding } from "../findings.ts";
import { pageFollowsAddress, pageSurvivesReload } from "./addresses.ts";
import { type Agreement, moveOf, type Probe, type Scene, type Trial } from "./agreement.ts";
import { valuesAreThere } from "./broken-values.ts";
import { dateKeepsItsDay } from "./dates.ts";
import { linkHasAPage } from "./links.ts";
import { editKeepsTheRest } from "./overwriting.ts";
import { resetLinkLeadsToForm } from "./password-reset.ts";
import { pictureIsThere } from "./pictures.ts";
import { changeIsShown, recordIsShownOnce, restIsRefreshed } from "./refreshing.ts";
import { figuresCountAllRows } from "./row-limit.ts";
import { editIsKept, entryIsKept } from "./saving.ts";
import { saveKeepsAccess } from "./shut-out.ts";
import { signInLetsIn } from "./signing-in.ts";
import { callStillAccepted } from "./still-accepted.ts";
import { roleStillAdmitted } from "./still-admitted.ts";
import { pageStillGuarded } from "./still-guarded.ts";
import {
  anchorsStillLead,
  formStillFilled,
  pageStillLoads,
  pageStillOpens,
  recordsStillShow,
} from "./still-shown.ts";
import { rowsStillStored } from "./still-stored.ts";
import { stillReacts, stillWorks } from "./still-works.ts";
import { fieldIsStored } from "./stored-fields.ts";
import { textsAreThere } from "./text-keys.ts";

/** Each goes on from the page that the one before it left, so those that need it untouched come first. */
export const AGREEMENTS: Agreement[] = [
  resetLinkLeadsToForm,
  signInLetsIn,
  stillWorks,
  stillReacts,
  rowsStillStored,
  callStillAccepted,
  pageStillOpens,
  roleStillAdmitted,
  pageStillGuarded,
  pageStillLoads,
  anchorsStillLead,
  formStillFilled,
  valuesAreThere,
  textsAreThere,
  pictureIsThere,
  pageSurvivesReload,
  entryIsKept,
  fieldIsStored,
  editKeepsTheRest,
  recordIsShownOnce,
  changeIsShown,
  recordsStillShow,
  editIsKept,
  restIsRefreshed,
  dateKeepsItsDay,
  figuresCountAllRows,
  linkHasAPage,
  pageFollowsAddress,
  saveKeepsAccess,
];

export async function tryAgreement(
  { agreement: name, subject, facts }: Trial,
  scene: Scene,
  probe: Probe,
): Promise<(Finding & { isWarning?: boolean }) | undefined> {
  const agreement = AGREEMENTS.find((one) => one.name === name) as Agreement;
  const breach =
    agreement.subjects(scene, facts).includes(subject) &&
    (await agreement.test(subject, scene, probe, facts));
  const { route } = scene.before ?? scene.after;
  const likeness = subject === moveOf(scene) ? `${name} ${route}` : undefined;
  return breach
    ? { ...breach, kind: agreement.kind ?? "disagreement", signature: `${name} ${subject}`, likeness, route }
    : undefined;
}
