// What there is to use on the page: its forms, and the controls that stand alone.
import type { Control, Field, Form, PageState } from "../observations.ts";
import { isChecked, realOptions } from "./actions.ts";
import { daysToChoose } from "./calendars.ts";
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
  placesOf,
  roleOf,
  shownText,
} from "./elements.ts";
import { type Target, targetsOf } from "./find.ts";
import { isSearch, searchesAlone } from "./searches.ts";

type Targets = Map<HTMLElement, Target>;

const TOGGLES = "[type=checkbox],[role=checkbox],[role=switch]";
const RADIOS = "[type=radio],[role=radio]";
const FOR_PHONES = ".sm\\:hidden,.md\\:hidden,.lg\\:hidden";
const MAX_CONTROLS = 300;
const MAX_LOOSE_BUTTONS = 3;

function kindOf(element: HTMLElement): Field["kind"] {
  if (element.matches(TOGGLES)) {
    return "toggle";
  }
  if (element.matches("[type=file]")) {
    return "file";
  }
  return element.matches("input,textarea") || element.isContentEditable ? "text" : "choice";
}

function fieldOf(element: HTMLElement, target: Target): Field {
  const attribute = (name: string) => element.getAttribute(name) ?? undefined;
  const kind = kindOf(element);
  return {
    ...target,
    kind,
    type: element instanceof HTMLInputElement ? element.type : "textarea",
    isRequired: element.matches("[required],[aria-required=true]") || /\*\s*$/.test(target.name),
    isInvalid: element.ariaInvalid === "true",
    isEmpty: kind === "toggle" ? !isChecked(element) : !(element as HTMLInputElement).value,
    value: element.matches("input,textarea,select")
      ? (element as HTMLInputElement).value
      : shownText(element),
    choices: element instanceof HTMLSelectElement ? realOptions(element).length : undefined,
    hints: ["autocomplete", "inputmode", "name", "id"].map(attribute).join(" ").toLowerCase(),
    placeholder: attribute("placeholder"),
    pattern: attribute("pattern"),
    min: attribute("min"),
    max: attribute("max"),
    step: attribute("step"),
    minLength: Number(attribute("minlength") ?? 0),
    maxLength: Number(attribute("maxlength") ?? 1000),
  };
}

/** The chain of tags above a control, which the rows of a list share. */
function shapeOf(element: HTMLElement): string {
  const position = element.closest("li,tr,article")
    ? [...(element.parentElement?.children ?? [])].indexOf(element)
    : "";
  return `${ancestorsOf(element).map(({ localName }) => localName)} ${position}`;
}

/** The cross in a dialog's corner comes last in its markup, where the button that saves is looked for. */
const isInCorner = (element: HTMLElement): boolean =>
  element.parentElement?.matches(DIALOGS) === true && getComputedStyle(element).position === "absolute";

const isButton = (element: HTMLElement): boolean =>
  roleOf(element) === "button" &&
  !element.matches("summary,[aria-haspopup],[type=reset]") &&
  !isInCorner(element);

/** Fields outside a form belong with the nearest buttons. */
function boxOf(field: HTMLElement, buttons: HTMLElement[]): HTMLElement {
  const form = field.closest("form");
  const boxes = ancestorsOf(field.parentElement);
  const withButton = boxes.find(
    (box) => box.matches(`${DIALOGS},main,body`) || buttons.some((button) => box.contains(button)),
  );
  return form ?? field.closest<HTMLElement>(DIALOGS) ?? withButton ?? document.body;
}

function formsOf(fieldTargets: Targets, targets: Targets): Map<HTMLElement, Form> {
  const usable = [...fieldTargets.keys()].filter(
    (field) => !isDisabled(field) && !field.matches(`[readonly],${RADIOS}`) && !searchesAlone(field),
  );
  const buttons = [...targets.keys()].filter(isButton);
  const radios = [...targets.keys()].filter((element) => element.matches(RADIOS));
  const selects = usable.filter((field) => kindOf(field) === "choice");
  // Selects alone mostly filter a list. They make a form in a dialog, or before a button that waits for them.
  const isAwaited = (select: HTMLElement) => {
    const box = boxOf(select, buttons);
    const last = buttons.findLast((button) => box.contains(button));
    const isOneOfSeveral = selects.some((other) => other !== select && box.contains(other));
    return (
      last && (box.matches(DIALOGS) || (isDisabled(last) && isOneOfSeveral && !box.querySelector("table")))
    );
  };
  const anchors = [...usable, ...radios].filter(
    (field) =>
      field.closest("form") ||
      (kindOf(field) === "text" && !field.matches(RADIOS)) ||
      (selects.includes(field) && isAwaited(field)),
  );
  // A long dialog may have a part with a button of its own, as for a status.
  const partOf = (select: HTMLElement) => {
    const dialog = select.closest("form") ? null : select.closest(DIALOGS);
    if (!dialog) {
      return [];
    }
    const part = ancestorsOf(select).find((box) => buttons.some((button) => box.contains(button)));
    const isApart = (button: HTMLElement) => dialog.contains(button) && !part?.contains(button);
    const own = buttons.filter((button) => part?.contains(button));
    const hasText = usable.some((field) => kindOf(field) === "text" && part?.contains(field));
    return part && own.length === 1 && shownText(own[0] ?? null) && !hasText && buttons.some(isApart)
      ? [part]
      : [];
  };
  const boxes = new Set([...anchors.map((field) => boxOf(field, buttons)), ...selects.flatMap(partOf)]);

  return new Map(
    [...boxes].map((box) => {
      const isForm = box instanceof HTMLFormElement;
      const isOwn = (element: HTMLElement) =>
        isForm
          ? (element as HTMLButtonElement).form === box || box.contains(element)
          : box.contains(element) && !element.closest("form");
      const inBox = buttons.filter(isOwn);
      // A search field has a whole page for its box, with the menu and each row's buttons.
      const isApart = (button: HTMLElement) => {
        const part = button.closest(`${FRAMING},tr,[data-sidebar]`);
        return part !== null && !anchors.some((field) => part.contains(field));
      };
      const own = isForm || box.matches(DIALOGS) ? inBox : inBox.filter((button) => !isApart(button));
      const real = isForm ? own.filter((button) => (button as HTMLButtonElement).type === "submit") : [];
      const loose =
        own.length > MAX_LOOSE_BUTTONS * 3 && !isForm ? [] : own.slice(-MAX_LOOSE_BUTTONS).reverse();
      const submits = real.length > 0 ? real.slice(-MAX_LOOSE_BUTTONS).reverse() : loose;
      const groups = Map.groupBy(
        radios.filter((radio) => isOwn(radio) && !isDisabled(radio)),
        (radio) => radio.getAttribute("name") ?? radio.closest("[role=radiogroup],[role=group]"),
      );
      const targetOf = (element: HTMLElement) => targets.get(element) as Target;
      const form: Form = {
        fields: usable.filter(isOwn).map((field) => fieldOf(field, fieldTargets.get(field) as Target)),
        radios: [...groups.values()].map((group) => group.map(targetOf)),
        days: daysToChoose([...targets.keys()].filter(isOwn)).map(targetOf),
        submits: submits.map(targetOf),
        otherButtons: own.filter((button) => !submits.includes(button) && !isDisabled(button)).map(targetOf),
        isReal: real.length > 0,
        isFraming: box.closest(FRAMING) !== null,
        shape: shapeOf(box),
        places: placesOf(usable.find(isOwn) ?? box),
      };
      return [box, form];
    }),
  );
}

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

  const alone = [...targets].filter(([element]) => {
    const isField = fieldTargets.has(element) || element.matches(RADIOS);
    const submits =
      element.matches("[type=submit],button:not([type])") &&
      forms.has((element as HTMLButtonElement).form as HTMLElement);
    return (
      !isDisabled(element) &&
      !leavesTheApp(element) &&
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
      role: roleOf(element),
      field: index < alone.length ? undefined : fieldOf(element, target),
      href: link && link.pathname + link.search + link.hash,
      hasTarget: link && hasTarget(link),
      isCurrent: element.matches(
        "[aria-selected=true],[aria-current],[aria-pressed=true],[aria-checked=true],input",
      ),
      isToggle: element.matches(`${TOGGLES},[aria-pressed]`),
      isPassing: element.closest(MESSAGES) !== null,
      isFraming: element.closest(FRAMING) !== null,
      shape: shapeOf(element),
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
