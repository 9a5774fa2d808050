// Runs in a preview while its user records a journey. It names controls with the code that finds them in a replay.
import type { Recording } from "../../preview/journey-bridge.ts";
import { ancestorsOf, clickables, FIELDS, fields, isDisabled, nameOf, shownText, tidy } from "./elements.ts";
import { find, plain, targetsOf } from "./find.ts";

const ROWS = "li,tr,article,[role=row],[role=listitem]";
const TICKED = "input:is([type=checkbox],[type=radio])";
const MAX_TEXT = 200;

const recording: Recording = Reflect.get(window, "__stagewrightRecording");
const record = (step: object) => recording.post({ type: "step", ...step });

/** "Show password" makes such a field a plain one. */
const oncePasswords = new WeakSet<Node>();
new MutationObserver((changes) => {
  for (const { target } of changes.filter(({ oldValue }) => oldValue === "password")) {
    oncePasswords.add(target);
  }
}).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });

function isPassword(field: HTMLElement): boolean {
  const hints = ["type", "autocomplete", "name", "id"].map((name) => field.getAttribute(name));
  return oncePasswords.has(field) || /password/i.test([...hints, nameOf(field)].join());
}

function linesOf(element: HTMLElement | null): string[] {
  // biome-ignore lint/performance/useDomNodeTextContent: textContent includes hidden text
  const lines = (element?.innerText ?? "").split(/[\n\t]/);
  return lines.map((line) => tidy(line).slice(0, MAX_TEXT)).filter(Boolean);
}

/** A replay has other rows than the preview, so a row's text is a better guide than its place. */
function named(element: HTMLElement, candidates: HTMLElement[]): object {
  const name = nameOf(element);
  const alike = candidates.filter((other) => plain(nameOf(other)) === plain(name));
  const row = alike.length > 1 ? element.closest<HTMLElement>(ROWS) : null;
  const within = linesOf(row).find(
    (line) => plain(line) !== plain(name) && find(alike, { name, within: line }) === element,
  );
  return within ? { name, in: within } : { name, ...targetsOf(alike).get(element) };
}

function clickOn(target: HTMLElement): object | undefined {
  const candidates = clickables();
  const start = target.closest("label")?.control ?? target;
  const control = ancestorsOf(start).find((element) => candidates.includes(element));
  // What is typed, ticked or chosen is recorded as a value.
  const isField = start.matches(FIELDS) && start.matches("input,textarea,select");
  return control && !isField && !isDisabled(control)
    ? { action: "click", ...named(control, candidates) }
    : undefined;
}

function valueIn(field: HTMLElement): string {
  if (field instanceof HTMLSelectElement) {
    return tidy(field.selectedOptions[0]?.label);
  }
  const { checked, value } = field as HTMLInputElement;
  return field.matches(TICKED) ? String(checked) : (value ?? shownText(field));
}

function whileUsed<Type extends keyof WindowEventMap>(
  type: Type,
  listener: (target: HTMLElement, event: WindowEventMap[Type]) => void,
): void {
  addEventListener(
    type,
    (event) => {
      // The app's own events happen again by themselves.
      if (recording.mode === "use" && event.isTrusted && event.target instanceof Element) {
        listener(event.target as HTMLElement, event);
      }
    },
    { capture: true },
  );
}

// A menu opens on the press and may swallow the click, so the control is named first and recorded on release.
let pressed: object | undefined;
whileUsed("pointerdown", (target, { button }) => {
  pressed = button === 0 ? clickOn(target) : undefined;
});
whileUsed("pointerup", () => {
  if (pressed) {
    record(pressed);
  }
  pressed = undefined;
});
whileUsed("keydown", (target, { key, isComposing, repeat }) => {
  if (isComposing || repeat) {
    return;
  }
  const click =
    (key === "Enter" || (key === " " && !target.matches("a"))) &&
    !target.isContentEditable &&
    clickOn(target);
  if (click) {
    record(click);
  } else if (key === "Escape" || (key === "Enter" && target.matches(FIELDS))) {
    record({ action: "press", name: key });
  }
});
whileUsed("input", (field) => {
  const name = named(field, fields());
  if (field.matches("[type=file]")) {
    record({ action: "upload", ...name });
  } else if (!field.matches(TICKED) && isPassword(field)) {
    record({ action: "password", ...name });
  } else {
    record({ action: "fill", ...name, value: valueIn(field) });
  }
});

// The studio ends marking on the release, and the click that follows must be swallowed too.
let isMarking = false;
for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
  const intercept = (event: Event) => {
    isMarking = type === "pointerdown" ? recording.mode === "mark" : isMarking;
    if (!isMarking) {
      return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
    isMarking = type !== "click";
    const [text] = type === "pointerup" && event.target instanceof HTMLElement ? linesOf(event.target) : [];
    if (text) {
      record({ action: "see", name: text });
    }
  };
  addEventListener(type, intercept, { capture: true });
}

recording.onChange = () => recording.post({ type: "recording", mode: recording.mode });
recording.onChange();
