// What the same steps showed before the change, they still show.
import type { Step } from "../../api/journeys.ts";
import { clickOn } from "../explore/forms.ts";
import type { Seen } from "../explore/offers.ts";
import type { Control } from "../observations.ts";
import type { Traffic } from "../world.ts";
import {
  type Agreement,
  buttonOf,
  fieldsIn,
  isCutOff,
  marksIn,
  moveOf,
  placesOf,
  recordsIn,
  type Scene,
  type Sight,
  viewOf,
} from "./agreement.ts";
import { brokenValuesIn } from "./broken-values.ts";
import { hindrancesIn } from "./excuses.ts";
import { acceptedIn } from "./still-accepted.ts";
import { countedOn } from "./still-counted.ts";
import { valuesOn } from "./still-loaded.ts";

const MAX_BUTTONS = 12;
const STAND_IN =
  /^([-–—?]|n\/[ad]|(unknown|unnamed|anonymous|desconhecid|desconocid|inconnu|unbekannt|sconosciut|неизвест|sem nome|sin nombre)\p{L}*( \p{L}+)?|\p{L}+ (desconhecid[oa]|desconocid[oa]|inconnue?|não encontrad[oa]))$/iu;

const standInsOn = ({ screen }: Seen): string[] => [
  ...new Set(screen.text.filter((line) => STAND_IN.test(line))),
];

export const asksForPassword = ({ screen }: Seen): boolean =>
  screen.forms.some(({ fields, isFraming }) => !isFraming && fields.some(({ type }) => type === "password"));

export function sightOf(seen: Seen & { traffic?: Traffic }): Sight {
  const { showedText, scrolled = false, handedOver = false } = seen.screen.effects;
  return {
    route: seen.route,
    heading: seen.screen.heading,
    records: recordsIn(seen),
    values: valuesOn(seen),
    counted: countedOn(seen),
    brokenValues: brokenValuesIn(seen),
    standIns: standInsOn(seen),
    asksForPassword: asksForPassword(seen),
    filled: fieldsIn(seen).flatMap(({ name, value }) => (marksIn(value).length > 0 ? [name] : [])),
    complains: seen.screen.complaint !== undefined,
    hasReacted: showedText || scrolled || handedOver,
    anchors: seen.screen.controls.flatMap(({ name, hasTarget }) => (hasTarget ? [name] : [])),
    ...hindrancesIn(seen),
    accepted: seen.traffic && acceptedIn(seen.traffic),
    stored: seen.traffic?.stored?.map(({ table, added, updated, removed }) => ({
      table,
      added,
      updated,
      removed,
    })),
  };
}

/** In a list with another order, the same clicks edit and delete other rows. It then shows some that it didn't. */
function lostRecords(seen: Seen, { records }: Sight): string[] {
  const shown = recordsIn(seen);
  return shown.every((one) => records.includes(one)) ? records.filter((one) => !shown.includes(one)) : [];
}

const storesNothing = ({ before, after: { traffic, screen } }: Scene): boolean =>
  before !== undefined && traffic.writes.length + screen.storage.changed.length === 0;

export const recordsStillShow: Agreement = {
  name: "records still show",
  kind: "regression",
  needs: "records",
  subjects(scene, { sight }) {
    const { route, screen } = scene.after;
    const isSamePlace = route === sight?.route && screen.tone !== "error" && !screen.needsOutside;
    const isLost = sight?.records.length && lostRecords(scene.after, sight).length === sight.records.length;
    const isAsked = !storesNothing(scene) || (sight?.view !== undefined && sight.view === viewOf(scene));
    return isAsked && isSamePlace && isLost ? [route] : [];
  },
  async test(route, scene, probe, { sight }) {
    const { way, steps, before, after } = scene;
    const showsOne = (seen?: Seen) => recordsIn(seen).some((record) => sight?.records.includes(record));
    const back = storesNothing(scene) ? [...way, ...steps] : [{ goto: after.screen.address }];
    // An earlier click may have left a filter chosen.
    if (storesNothing(scene) && showsOne(await probe(back))) {
      return undefined;
    }
    // They may be behind a tab or a button now, unless a filter has just hidden them.
    const buttons = (storesNothing(scene) && showsOne(before) ? [] : after.screen.controls).filter(
      ({ field, href, isPassing, isFraming }) => !field && !href && !isPassing && !isFraming,
    );
    for (const button of buttons.slice(0, MAX_BUTTONS)) {
      if (showsOne(await probe([clickOn(button) as Step], { isBlind: true }))) {
        return undefined;
      }
      await probe(back);
    }
    const where = storesNothing(scene) ? `"${buttonOf(scene)}" on ${route}` : route;
    return {
      message: `Before this change ${where} showed what had been saved, and now it shows none of it. Show it again.`,
      places: storesNothing(scene) ? placesOf(scene) : undefined,
    };
  },
};

/** The words that the page has gained for a missing value, if it has also lost a saved one. */
function newStandIn({ after }: Scene, sight?: Sight): string | undefined {
  const hasLost = sight?.route === after.route && lostRecords(after, sight).length > 0;
  return hasLost && !isCutOff(after)
    ? standInsOn(after).find((line) => !sight.standIns?.includes(line))
    : undefined;
}

export const namesStillShow: Agreement = {
  name: "names still show",
  kind: "regression",
  needs: "records",
  subjects: (scene, { sight }) => (newStandIn(scene, sight) ? [scene.after.route] : []),
  test: async (route, scene, _probe, { sight }) => ({
    message: `Before this change ${route} showed a value that had been saved, and now it shows "${newStandIn(scene, sight)}" and not that value. Look at the join or the field that it comes from.`,
  }),
};

export const pageStillOpens: Agreement = {
  name: "page still opens",
  kind: "regression",
  subjects({ before, after }, { sight }) {
    const wasOpen = !before && sight !== undefined && !sight.asksForPassword;
    return wasOpen && after.route !== sight.route && asksForPassword(after) ? [sight.route] : [];
  },
  test: async (route, { after }) => ({
    message: `Before this change these steps opened ${route}, and now they end at the sign-in on ${after.route}. Let this person in again.`,
  }),
};

export const pageStillLoads: Agreement = {
  name: "page still loads",
  kind: "regression",
  subjects({ before, after: { route, screen, traffic } }, { sight }) {
    const wasQuiet = !before && sight?.route === route && !sight.complains;
    return wasQuiet && screen.complaint && traffic.wasRefused && !screen.needsOutside ? [route] : [];
  },
  test: async (route, { after }) => ({
    message: `Before this change ${route} opened without an error. Now a request of it fails, and it says "${after.screen.complaint}". If a row may be missing, read it with maybeSingle().`,
  }),
};

/** The fields that the click brought up, which had a record's values before the change and have none now. */
function emptiedFields({ before, after, steps }: Scene, sight?: Sight): string[] {
  const isNew = (name: string) => before && fieldsIn(before).every((field) => field.name !== name);
  const fields = fieldsIn(after).filter(({ name }) => isNew(name) && sight?.filled.includes(name));
  const showedRecord = steps.length === 1 && before && recordsIn(before).length > 0;
  return showedRecord && fields.every(({ isEmpty }) => isEmpty) ? fields.map(({ name }) => name) : [];
}

export const formStillFilled: Agreement = {
  name: "form is still filled",
  kind: "regression",
  subjects: (scene, { sight }) => (emptiedFields(scene, sight).length > 0 ? [moveOf(scene)] : []),
  async test(_, scene, _probe, { sight }) {
    const [name] = emptiedFields(scene, sight);
    return {
      message: `Before this change "${buttonOf(scene)}" showed the record's value in "${name}", and now that field is empty. Set the form's state whenever the record changes.`,
      places: scene.after.screen.forms.find(({ fields }) => fields.some((field) => field.name === name))
        ?.places,
    };
  },
};

/** The links that led to a part of this page before the change, and now name one that it lacks. */
export function lostAnchors({ route, screen: { controls } }: Seen, sight?: Sight): Control[] {
  const isLost = (name: string) => controls.every((other) => other.name !== name || !other.hasTarget);
  return controls.filter(
    ({ name, hasTarget }) =>
      hasTarget === false && route === sight?.route && sight.anchors.includes(name) && isLost(name),
  );
}

export const anchorsStillLead: Agreement = {
  name: "anchor still leads",
  kind: "regression",
  subjects: ({ before, after }, { sight }) =>
    before ? [] : lostAnchors(after, sight).map(({ name }) => name),
  async test(name, { after }, _probe, { sight }) {
    const { href = "", places } = lostAnchors(after, sight).find((link) => link.name === name) ?? {};
    return {
      message: `Before this change "${name}" led to a part of the page, and now nothing there has the id "${href.split("#")[1]}". Give the part that id, or remove the link.`,
      places,
    };
  },
};
