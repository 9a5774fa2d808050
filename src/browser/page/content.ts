import { all, FRAMING } from "./elements.ts";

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
