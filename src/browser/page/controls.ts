// What there is to use on the page: its forms, and the controls that stand alone.
import type { Control, PageState } from "../observations.ts";
import { looksOfDays } from "./calendars.ts";
import { dragControls } from "./dragging.ts";
import {
  all,
  ancestorsOf,
  clickables,
  DIALOGS,
  FRAMING,
  fields,
  hidesControls,
  isDisabled,
  isVisible,
  MESSAGES,
  roleOf,
} from "./elements.ts";
import { placesOf } from "./fibers.ts";
import { targetsOf } from "./find.ts";
import { fieldOf, formsOf, kindOf, RADIOS, shapeOf, type Targets, TOGGLES } from "./forms.ts";
import { isSearch } from "./searches.ts";

const FOR_PHONES = ".sm\\:hidden,.md\\:hidden,.lg\\:hidden";
const MAX_CONTROLS = 300;

/** A row's select or switch mostly saves at once, though a search field takes all of its page for one form. */
function standsInRow(field: HTMLElement, fields: HTMLElement[]): boolean {
  if (kindOf(field) === "text" || field.matches(RADIOS) || field.closest(`form,${DIALOGS}`)) {
    return false;
  }
  const origin = (element: HTMLElement) => `${shapeOf(element)} ${JSON.stringify(placesOf(element))}`;
  const twin = () => fields.find((other) => other !== field && origin(other) === origin(field));
  const card = (other?: HTMLElement) => other && ancestorsOf(field).findLast((box) => !box.contains(other));
  const row = field.closest("tr,li,article") ?? card(twin());
  return !!row && !fields.some((other) => kindOf(other) === "text" && row.contains(other));
}

function leavesTheApp(element: HTMLElement): boolean {
  return (
    element instanceof HTMLAnchorElement &&
    (element.origin !== location.origin ||
      element.hasAttribute("download") ||
      /\.\w+$|^\/_/.test(element.pathname))
  );
}

function hasTarget({ pathname, hash }: HTMLAnchorElement): boolean | undefined {
  const id = pathname === location.pathname && /^#(?!top$)([\w-]+)$/.exec(hash)?.[1];
  return id ? document.querySelector(`[id="${id}"],a[name="${id}"]`) !== null : undefined;
}

/** Stands for the buttons that Tailwind hides in a window this wide. */
function phoneControls(): Control[] {
  const hidden = all(FOR_PHONES)
    .filter((box) => !box.checkVisibility() && box.parentElement?.checkVisibility())
    .flatMap((box) => (box.matches("button") ? [box] : all("button", box)));
  const [framing, own] = [true, false].map((isFraming) =>
    hidden.find((button) => !!button.closest(FRAMING) === isFraming),
  );
  const button = own ?? framing;
  const common = { name: "on a phone", role: "window", shape: "window", isCurrent: true, isPassing: false };
  return button ? [{ ...common, isFraming: !own, places: placesOf(button) }] : [];
}

function searchControls(fieldTargets: Targets): Control[] {
  return [...fieldTargets]
    .filter(([field]) => isSearch(field) && !isDisabled(field))
    .map(([field, target]) => ({
      ...{ ...target, role: "search", field: fieldOf(field, target), isCurrent: true, isPassing: false },
      ...{ isFraming: false, shape: shapeOf(field), places: placesOf(field) },
    }));
}

export function readControls(): Pick<PageState, "controls" | "forms" | "disabled" | "isCovered"> {
  const targets = targetsOf(clickables().slice(0, MAX_CONTROLS));
  const fieldTargets = targetsOf(fields().slice(0, MAX_CONTROLS));
  const forms = formsOf(fieldTargets, targets);
  const isInForm = (element: HTMLElement) => [...forms.keys()].some((box) => box.contains(element));
  const isOfRow = (element: HTMLElement) => standsInRow(element, [...fieldTargets.keys()]);

  const days = looksOfDays([...targets.keys()]);
  const alone = [...targets].filter(([element]) => {
    const isField = fieldTargets.has(element) || element.matches(RADIOS);
    const submits =
      element.matches("[type=submit],button:not([type])") &&
      forms.has((element as HTMLButtonElement).form as HTMLElement);
    return (
      !isDisabled(element) &&
      !leavesTheApp(element) &&
      (!days.has(element) || days.get(element)) &&
      !submits &&
      !(isField && ((isInForm(element) && !isOfRow(element)) || element.matches("[role=combobox]")))
    );
  });
  const loose = [...fieldTargets].filter(
    ([element]) =>
      (!isInForm(element) || isOfRow(element)) &&
      !isDisabled(element) &&
      !element.matches(RADIOS) &&
      ["choice", "file"].includes(kindOf(element)),
  );
  const controls = [...alone, ...loose].map(([element, target], index): Control => {
    const link = element instanceof HTMLAnchorElement ? element : undefined;
    return {
      ...target,
      role: days.has(element) ? "day" : roleOf(element),
      field: index < alone.length ? undefined : fieldOf(element, target),
      href: link && link.pathname + link.search + link.hash,
      hasTarget: link && hasTarget(link),
      isCurrent: element.matches(
        "[aria-selected=true],[aria-current],[aria-pressed=true],[aria-checked=true],input",
      ),
      isToggle: element.matches(`${TOGGLES},[aria-pressed]`),
      isPassing: element.closest(MESSAGES) !== null,
      isFraming: element.closest(FRAMING) !== null,
      shape: days.get(element) ?? shapeOf(element),
      places: placesOf(element),
    };
  });
  const disabled = [...targets].flatMap(([element, { name }]) => (isDisabled(element) ? [name] : []));
  const isCovered = all(`${DIALOGS},[role=menu],[role=listbox]`).some(isVisible) || hidesControls();
  return {
    controls: [...controls, ...searchControls(fieldTargets), ...dragControls(), ...phoneControls()],
    forms: [...forms.values()],
    disabled,
    isCovered,
  };
}
