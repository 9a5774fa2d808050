import type { PageState } from "../observations.ts";
import { all, FRAMING, isVisible, MESSAGES, tidy } from "./elements.ts";
import { handles, placesOf } from "./fibers.ts";
import { PIXEL } from "./files.ts";

const MAX_LINES = 600;
const MAX_LINE = 300;
const MAX_PICTURES = 40;

/** Opacity is ignored, because content that fades in starts without any. */
function showsSomething(element: Element): boolean {
  const hasText = [...element.childNodes].some(
    (node) => node.nodeType === Node.TEXT_NODE && node.textContent?.trim(),
  );
  const style = getComputedStyle(element);
  if (!element.checkVisibility({ visibilityProperty: true })) {
    return hasText && style.display === "contents";
  }
  const { width, height } = element.getBoundingClientRect();
  if (hasText || width * height === 0) {
    return hasText;
  }
  const isMedia = element.matches(
    "img,svg,canvas,video,audio,iframe,embed,object,input,textarea,select,button,progress",
  );
  const isPainted =
    style.backgroundColor !== "rgba(0, 0, 0, 0)" ||
    style.backgroundImage !== "none" ||
    style.borderWidth !== "0px";
  // A spinner or a skeleton counts. A backdrop with nothing on it does not.
  const isShape = isPainted && (width < innerWidth * 0.9 || style.animationName !== "none");
  return isMedia || isShape || style.backgroundImage.includes("url(") || element.shadowRoot !== null;
}

export function hasContent(): boolean {
  return all("body, body *").some(showsSomething);
}

/** Whether anything shows apart from the navigation that every page has. */
export function hasOwnContent(): boolean {
  const isBox = (element: Element) => element.querySelector(FRAMING) !== null;
  return all("body *").some(
    (element) => !element.closest(FRAMING) && !isBox(element) && showsSomething(element),
  );
}

export function linesOf(element: HTMLElement | null): string[] {
  // biome-ignore lint/performance/useDomNodeTextContent: textContent includes hidden text
  return (element?.innerText ?? "")
    .split(/[\n\t]/)
    .map(tidy)
    .filter(Boolean);
}

export function readText(): string[] {
  const lines = linesOf(document.body);
  const messages = all(MESSAGES).filter((message) => !message.parentElement?.closest(MESSAGES));
  for (const line of messages.flatMap(linesOf)) {
    const index = lines.lastIndexOf(line);
    lines.splice(index, index < 0 ? 0 : 1);
  }
  return lines.slice(0, MAX_LINES).map((line) => line.slice(0, MAX_LINE));
}

export function ownPictures(): PageState["pictures"] {
  return all('img[src^="/"]:not([srcset],[onerror],picture *)')
    .filter((image) => isVisible(image) && !handles(image, "onError"))
    .slice(0, MAX_PICTURES)
    .map((image) => ({ path: image.getAttribute("src") as string, places: placesOf(image) }));
}

/** An app may store the file itself, as a data address. */
export const showsUpload = (): boolean =>
  all(`img[src*="/storage/v1/"][src^="${location.origin}"],img[src$="${PIXEL}"]`).some(isVisible);
