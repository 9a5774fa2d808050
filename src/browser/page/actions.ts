// Each action gives `{ problem }` when it can't be done, in words for the agent.
import { DAYS } from "./calendars.ts";
import { alerts, effects } from "./effects.ts";
import {
  all,
  ancestorsOf,
  clickables,
  DIALOGS,
  FIELDS,
  fields,
  isDisabled,
  nameOf,
  reachable,
  shownText,
  tidy,
} from "./elements.ts";
import { opensCalendar, ownersOf, valueBehind } from "./fibers.ts";
import { chooseFile, nextFile } from "./files.ts";
import { find, findText, plain, shows, type Target } from "./find.ts";
import { notePanels } from "./panels.ts";
import { typedInto } from "./refocus.ts";
import { rowOf } from "./rows.ts";
import { settle, waitUntil } from "./settle.ts";

/** How long a step waits for what it names. The explorer has just seen it, and so needn't wait. */
export type Patience = { milliseconds: number; frames: number };
export type Done = {
  problem?: string;
  chosen?: string;
  value?: string;
  choices?: number;
  hasLostInput?: boolean;
  /** What the field held before: a text, the value or words of a choice, or `true` or `false`. */
  replaced?: string;
  /** The files of the components that hold what was clicked or filled in. */
  owners?: string[];
};

const MAX_SUGGESTED = 15;
const MOMENT_MS = 50;

async function located(
  candidates: () => HTMLElement[],
  target: Target,
  { milliseconds, frames }: Patience,
): Promise<HTMLElement | string> {
  let element: HTMLElement | undefined;
  const isReady = () => {
    element = find(candidates(), target);
    return element && !isDisabled(element);
  };
  await waitUntil(isReady, milliseconds, frames);
  if (element) {
    return isDisabled(element) ? `"${target.name}" is disabled.` : element;
  }
  const names = [...new Set(candidates().map(nameOf))].slice(0, MAX_SUGGESTED).map((name) => `"${name}"`);
  const where = target.within ? ` beside "${target.within}"` : "";
  return `There is no "${target.name}"${where}. The page has ${names.join(", ") || "none of that kind"}.`;
}

function press(element: HTMLElement): void {
  const { x, y, width, height } = element.getBoundingClientRect();
  // Menus follow a mouse's path to tell a choice from the click that opened them. A pen has none.
  const init = {
    ...{ bubbles: true, cancelable: true, composed: true, detail: 1, view: window },
    ...{ clientX: x + width / 2, clientY: y + height / 2, pointerType: "pen", isPrimary: true, pointerId: 1 },
  };
  const mayFocus =
    element.dispatchEvent(new PointerEvent("pointerdown", init)) &&
    element.dispatchEvent(new MouseEvent("mousedown", init));
  if (mayFocus) {
    element.focus({ preventScroll: true });
  }
  element.dispatchEvent(new PointerEvent("pointerup", init));
  element.dispatchEvent(new MouseEvent("mouseup", init));
  if (element instanceof HTMLAnchorElement && element.origin === location.origin) {
    element.removeAttribute("target");
  }
  element.dispatchEvent(new PointerEvent("click", init));
}

export async function click(target: Target, patience: Patience): Promise<Done> {
  const element = await located(clickables, target, patience);
  if (typeof element === "string") {
    return { problem: element };
  }
  const box = element.closest(`form,${DIALOGS}`) ?? element.parentElement ?? element;
  const texts = all("textarea,input:not([type=hidden],[type=checkbox],[type=radio],[type=submit])", box);
  const blank = texts.filter((text) => !(text as HTMLInputElement).value);
  // In a form that marks nothing as required, any empty field may be one that the person had to fill in.
  const marksRequired = box.querySelector("[required],[aria-required=true]") !== null;
  effects.leftBlank = blank.length > 0 && (blank.length === texts.length || !marksRequired);
  effects.row = rowOf(element);
  const owners = ownersOf(element);
  press(element);
  return { owners };
}

function setValue(element: HTMLElement, value: string): void {
  element.focus({ preventScroll: true });
  if (element.isContentEditable) {
    getSelection()?.selectAllChildren(element);
    document.execCommand("insertText", false, value);
    return;
  }
  // React ignores a value that was set through the element's own property.
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), "value")?.set?.call(element, value);
  element.dispatchEvent(new InputEvent("input", { bubbles: true, inputType: "insertText" }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

export function isChecked(element: HTMLElement): boolean {
  return element instanceof HTMLInputElement ? element.checked : element.ariaChecked === "true";
}

export function realOptions(select: HTMLSelectElement): HTMLOptionElement[] {
  return [...select.options].filter(({ disabled, value }) => !disabled && value !== "");
}

function noSuchOption(value: string | number, options: HTMLElement[]): Done {
  const names = options.slice(0, MAX_SUGGESTED).map((option) => `"${tidy(option.textContent)}"`);
  return { problem: `There is no choice "${value}". There are ${names.join(", ") || "none"}.` };
}

/** The fields of this one's form that come before it, and those after. */
function around(field: HTMLElement): [HTMLElement[], HTMLElement[]] {
  const box = field.closest(`form,${DIALOGS}`);
  const own = box ? fields().filter((other) => box.contains(other)) : [field];
  return [own.slice(0, own.indexOf(field)), own.slice(own.indexOf(field) + 1)];
}

/** The option at that place, or the next that no earlier field shows: a trip doesn't end where it starts. */
function untaken<Option extends HTMLElement>(
  options: Option[],
  place: number,
  earlier: HTMLElement[],
): Option | undefined {
  const taken = earlier.map((field) =>
    tidy((field instanceof HTMLSelectElement ? field.selectedOptions[0] : field)?.textContent),
  );
  const start = place % options.length;
  const inTurn = [...options.slice(start), ...options.slice(0, start)];
  return inTurn.find((option) => !taken.includes(tidy(option.textContent))) ?? inTurn[0];
}

function chooseOption(select: HTMLSelectElement, value: string | number): Done {
  const real = realOptions(select);
  const options = [...select.options];
  const option =
    typeof value === "number"
      ? untaken(real, value, around(select)[0])
      : (options.find(({ label }) => plain(label) === plain(value)) ??
        options.find((entry) => entry.value === value) ??
        options.find(({ label }) => plain(label).includes(plain(value))));
  if (!option) {
    return noSuchOption(value, options);
  }
  const replaced = select.value;
  setValue(select, option.value);
  return { chosen: tidy(option.label), value: option.value, choices: real.length, replaced };
}

/** A select or a calendar that is made of other elements. */
async function chooseInPopup(opener: HTMLElement, value: string | number): Promise<Done> {
  const replaced = shownText(opener);
  const [earlier, later] = around(opener);
  press(opener);
  await settle(MOMENT_MS);
  notePanels();
  const choices = reachable(all(`[role=option],[role=menuitemradio],${DAYS}`));
  const options = choices.filter((option) => !isDisabled(option));
  const isCalendar = options[0]?.closest("[role=grid]");
  // The last day is the least likely to be past, and an arrival leaves room for the departure.
  const day = options.at(-1 - later.filter(opensCalendar).length) ?? options[0];
  const option =
    typeof value === "string"
      ? find(options, { name: value })
      : isCalendar
        ? day
        : untaken(options, value, earlier);
  const chosen = option && nameOf(option);
  const behind = option && valueBehind(option);
  // A second click on a day takes it back.
  if (option && !(isCalendar && option.closest("[aria-selected=true]"))) {
    press(option);
    await settle(MOMENT_MS);
  }
  if (opener.ariaExpanded === "true") {
    document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
  }
  return option
    ? { chosen, value: behind, choices: isCalendar ? 1 : options.length, replaced }
    : noSuchOption(value, options);
}

/** A number stands for the choice at that place in the list. */
export async function fill(target: Target, value: string | number, patience: Patience): Promise<Done> {
  const element = await located(fields, target, patience);
  return typeof element === "string"
    ? { problem: element }
    : { owners: ownersOf(element), ...(await enter(element, target, value)) };
}

async function enter(element: HTMLElement, target: Target, value: string | number): Promise<Done> {
  if (element instanceof HTMLSelectElement) {
    return chooseOption(element, value);
  }
  if (element.matches("[type=checkbox],[type=radio],[role=checkbox],[role=switch]")) {
    const [was, wanted] = [isChecked(element), !/^(false|no|off|0|)$/i.test(String(value))];
    if (was !== wanted) {
      press(element);
    }
    return { replaced: String(was), value: String(wanted) };
  }
  if (!element.matches("input,textarea") && !element.isContentEditable) {
    return chooseInPopup(element, value);
  }
  if (element.matches("[type=file]")) {
    return { problem: `"${target.name}" takes a file. Use an upload step.` };
  }
  const replaced = (element as HTMLInputElement).value;
  setValue(element, String(value));
  typedInto.add(element);
  const isRefused = value !== "" && element instanceof HTMLInputElement && element.value === "";
  return isRefused && element.type !== "text"
    ? { problem: `"${target.name}" takes a ${element.type}, such as 2030-01-31, 09:30 or 12.5.` }
    : { replaced };
}

/** The target is a file field, or the button that opens one. */
export async function upload(target: Target, file: typeof nextFile, patience: Patience): Promise<Done> {
  const candidates = () => [...fields().filter((field) => field.matches("[type=file]")), ...clickables()];
  const element = await located(candidates, target, patience);
  if (typeof element === "string") {
    return { problem: element };
  }
  Object.assign(nextFile, file);
  if (element.matches(FIELDS)) {
    chooseFile(element as HTMLInputElement);
  } else {
    press(element);
  }
  Object.assign(nextFile, { name: undefined, text: undefined });
  return { owners: ownersOf(element) };
}

function isShown(text: string, within: string): boolean {
  if (!within) {
    return shows(document.body, text) || alerts.some((alert) => plain(alert).includes(plain(text)));
  }
  const anchor = findText(within) ?? null;
  const boxes = ancestorsOf(anchor).filter((box) => box !== document.documentElement);
  const box =
    anchor?.closest<HTMLElement>("li,tr,article,section,dialog,[role=dialog],[role=row],[role=listitem]") ??
    boxes.find((candidate) => shownText(candidate).length > shownText(anchor).length);
  return box ? shows(box, text) : false;
}

export async function see(
  text: string,
  within: string,
  isWanted: boolean,
  patience: Patience,
): Promise<Done> {
  await waitUntil(() => isShown(text, within) === isWanted, patience.milliseconds, patience.frames);
  if (isShown(text, within) === isWanted) {
    return {};
  }
  const shown = shownText(document.body).slice(0, 300);
  return {
    problem: isWanted ? `"${text}" never appears. The page says: ${shown}` : `"${text}" is on the page.`,
  };
}
