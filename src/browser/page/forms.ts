// The forms on the page: those that are marked up so, and fields that have buttons beside them.
import type { Field, Form } from "../observations.ts";
import { isChecked, realOptions } from "./actions.ts";
import { DAYS, daysToChoose } from "./calendars.ts";
import { actsAsButton, ancestorsOf, DIALOGS, FRAMING, isDisabled, roleOf, shownText } from "./elements.ts";
import { handles, placesOf } from "./fibers.ts";
import type { Target } from "./find.ts";
import { looksUp, searchesAlone } from "./searches.ts";

export type Targets = Map<HTMLElement, Target>;

export const TOGGLES = "[type=checkbox],[role=checkbox],[role=switch]";
export const RADIOS = "[type=radio],[role=radio]";
const MAX_LOOSE_BUTTONS = 3;
const SAVE =
  /^(save|guardar|salvar|salva|speichern|enregistrer|opslaan|simpan|сохранить|保存|حفظ)(?!\p{L})/iu;

export function kindOf(element: HTMLElement): Field["kind"] {
  if (element.matches(TOGGLES)) {
    return "toggle";
  }
  if (element.matches("[type=file]")) {
    return "file";
  }
  return element.matches("input,textarea") || element.isContentEditable ? "text" : "choice";
}

export function fieldOf(element: HTMLElement, target: Target): Field {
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
    looksUp: looksUp(element) || undefined,
    hearsKeys:
      (kind === "text" && ["onKeyDown", "onKeyPress"].some((event) => handles(element, event))) || undefined,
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
export function shapeOf(element: HTMLElement): string {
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

/** A page of settings has its button at the top, and those of its lists at the end. */
const saysSave = (button: HTMLElement): boolean =>
  button.querySelector(".lucide-save") !== null || SAVE.test(shownText(button));

const removes = (button: HTMLElement): boolean =>
  shownText(button) === "" && button.querySelector(".lucide-x,[class*=lucide-trash]") !== null;

/** Fields outside a form belong with the nearest buttons. */
function boxOf(field: HTMLElement, buttons: HTMLElement[]): HTMLElement {
  const form = field.closest("form");
  const boxes = ancestorsOf(field.parentElement);
  const withButton = boxes.find(
    (box) => box.matches(`${DIALOGS},main,body`) || buttons.some((button) => box.contains(button)),
  );
  return form ?? field.closest<HTMLElement>(DIALOGS) ?? withButton ?? document.body;
}

/** Those that one line of markup drew several of. */
function rowsAmong(options: HTMLElement[]): HTMLElement[][] {
  const usable = options.filter((option) => !isDisabled(option) && !option.matches(DAYS));
  const rows = Map.groupBy(usable, (one) => JSON.stringify([shapeOf(one), placesOf(one).slice(0, 2)]));
  return [...rows.values()].filter(({ length }) => length > 1);
}

export function formsOf(fieldTargets: Targets, targets: Targets): Map<HTMLElement, Form> {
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
      const last =
        own.length > MAX_LOOSE_BUTTONS * 3 && !isForm ? [] : own.filter((one) => !removes(one)).reverse();
      const loose = [...new Set([...own.filter(saysSave).reverse(), ...last])].slice(0, MAX_LOOSE_BUTTONS);
      const submits = real.length > 0 ? real.slice(-MAX_LOOSE_BUTTONS).reverse() : loose;
      const groups = Map.groupBy(
        radios.filter((radio) => isOwn(radio) && !isDisabled(radio)),
        (radio) => radio.getAttribute("name") ?? radio.closest("[role=radiogroup],[role=group]"),
      );
      const targetOf = (element: HTMLElement) => targets.get(element) as Target;
      // Outside a form or a dialog, what only acts as a button is mostly a record that leads elsewhere.
      const inside = isForm || box.matches(DIALOGS) ? [...targets.keys()].filter(isOwn) : [];
      const options = [...own.filter((button) => !real.includes(button)), ...inside.filter(actsAsButton)];
      const form: Form = {
        fields: usable.filter(isOwn).map((field) => fieldOf(field, fieldTargets.get(field) as Target)),
        radios: [...groups.values()].map((group) => group.map(targetOf)),
        days: daysToChoose([...targets.keys()].filter(isOwn)).map(targetOf),
        submits: submits.map(targetOf),
        otherButtons: own.filter((button) => !submits.includes(button) && !isDisabled(button)).map(targetOf),
        options: rowsAmong(options).map((row) => row.map(targetOf)),
        tabs: inside.filter((one) => one.matches("[role=tab][aria-selected=false]")).map(targetOf),
        isReal: real.length > 0,
        isFraming: box.closest(FRAMING) !== null,
        shape: shapeOf(box),
        places: placesOf(usable.find(isOwn) ?? box),
      };
      return [box, form];
    }),
  );
}
