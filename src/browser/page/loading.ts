// Tells a page that says it is still loading from one that is done.
import type { Loader } from "../observations.ts";
import { all, clickables, FRAMING, fields, hidesControls, isVisible, tidy } from "./elements.ts";
import { placesOf } from "./fibers.ts";

const UNFINISHED = /^[^.…]{1,40}(…|\.{3})$/;
/** A further sign, beside those that need no language. */
const LOADING_WORDS =
  /\bload|charg|carg|carreg|caric|\bl[aä]a?d|gelad|ładow|wczyt|načít|indlæs|lata|betölt|yüklen|memuat|tải|încarc|загру|заванта|φόρτ|読み?込|加载|載入|로딩|불러|تحميل|טוען|लोड/i;
const MAX_SPINNER = 100;
const MIN_SKELETON = 40;
const MAX_TURN_MS = 2000;
const MIN_LATER_LINES = 2;

export function ownText(element: Element): string {
  const texts = [...element.childNodes].filter(({ nodeType }) => nodeType === Node.TEXT_NODE);
  return tidy(texts.map(({ textContent }) => textContent).join(""));
}

/** A spinner or a skeleton, and not a dot that says "live" or a slowly turning logo. */
function placeholderOf({ effect, playState }: Animation): Element | undefined {
  const { iterations, duration } = effect?.getComputedTiming() ?? {};
  const target = effect instanceof KeyframeEffect && iterations === Infinity && effect.target;
  if (!target || playState !== "running" || tidy(target.textContent) || Number(duration) > MAX_TURN_MS) {
    return undefined;
  }
  const { width, height } = target.getBoundingClientRect();
  const frames = JSON.stringify((effect as KeyframeEffect).getKeyframes());
  const isSpinner = frames.includes("rotate") && width <= MAX_SPINNER;
  const isDecoration =
    getComputedStyle(target).position === "absolute" || target.matches("svg,img,:has(svg,img)");
  const isSkeleton = frames.includes("opacity") && width >= MIN_SKELETON && height > 0 && !isDecoration;
  return isSpinner || isSkeleton ? target : undefined;
}

/** A drawn terminal or a log goes on after its "Loading…", in lines of the same look. */
function isInTranscript(element: Element): boolean {
  const siblings = [...(element.parentElement?.children ?? [])];
  const later = siblings
    .slice(siblings.indexOf(element) + 1)
    .filter((line) => line.tagName === element.tagName && line.className === element.className)
    .filter((line) => ownText(line) && !UNFINISHED.test(ownText(line)));
  return later.length >= MIN_LATER_LINES || element.closest("pre,code,samp,[role=log]") !== null;
}

/** Something lies over the page's controls, and has none of its own. */
export const isSplash = (): boolean => hidesControls() && clickables().length + fields().length === 0;

export function findLoader(): Loader | undefined {
  const texts = all("body *:not(script,style,option,textarea)").filter(
    (element) => ownText(element) && isVisible(element),
  );
  const content = texts.filter((element) => !element.closest(`${FRAMING},h1,h2,h3,a`));
  const loader = (element: Element, isCertain: boolean): Loader => ({
    text: tidy(element.textContent).slice(0, 60),
    isCertain,
    places: placesOf(element),
  });

  for (const element of texts.filter((text) => !text.closest("a,button:enabled,label"))) {
    const text = ownText(element);
    if (UNFINISHED.test(text) && isInTranscript(element)) {
      continue;
    }
    const isStatus = element.closest("[role=status],[aria-live]") !== null && text.split(" ").length <= 2;
    if (LOADING_WORDS.test(text) && (UNFINISHED.test(text) || (isStatus && texts.length === 1))) {
      return loader(element, true);
    }
    const isAlone = content.length === 1 && content[0] === element && (isStatus || texts.length === 1);
    if (UNFINISHED.test(text) && (isAlone || element.closest("button:disabled"))) {
      return loader(element, false);
    }
  }
  const declared = all("[aria-busy=true],progress:not([value])").find(isVisible);
  const moving = document.getAnimations().flatMap((animation) => placeholderOf(animation) ?? []);
  // A drawing of a skeleton on a page full of text is an illustration.
  const placeholder = moving.find((element) => isVisible(element) && content.length < 12);
  const found = declared ?? placeholder;
  return found && loader(found, false);
}
