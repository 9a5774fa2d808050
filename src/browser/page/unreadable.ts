// Controls whose words can't be read. Each function gives the element that is to blame.
import { all, ancestorsOf } from "./elements.ts";

/** Of 255, in each of red, green and blue. */
const SAME_COLOUR = 12;
const OPAQUE = 230;
/** In pixels. */
const TOUCHING = 4;

const colours = new Map<string, number[]>();
let canvas: OffscreenCanvasRenderingContext2D | undefined;

/** Red, green, blue and opacity, in whichever notation the colour is given. */
function channelsOf(colour: string): number[] {
  canvas ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }) ?? undefined;
  if (canvas && !colours.has(colour)) {
    canvas.globalCompositeOperation = "copy";
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    colours.set(colour, [...canvas.getImageData(0, 0, 1, 1).data]);
  }
  return colours.get(colour) ?? [];
}

const isOpaque = ([, , , alpha = 0]: number[]): boolean => alpha >= OPAQUE;

const isInFlow = (box: Element): boolean => /static|relative/.test(getComputedStyle(box).position);

/** Its words that are drawn whole, in their place. Those for screen readers, cut short, or in a tip are left out. */
function wordsIn(control: HTMLElement): Text[] {
  const shows = (box: Element) => {
    const { overflowX, opacity } = getComputedStyle(box);
    return overflowX === "visible" && opacity !== "0" && (box === control || isInFlow(box));
  };
  const isWhole = (holder: HTMLElement) =>
    holder.checkVisibility({ visibilityProperty: true }) &&
    ancestorsOf(holder).every((box) => !control.contains(box) || shows(box));
  return [control, ...all("*", control)].flatMap((holder) =>
    [...holder.childNodes].filter(
      (node): node is Text => node instanceof Text && /[\p{L}\d]/u.test(node.data) && isWhole(holder),
    ),
  );
}

/** Its words have the colour of its own background. What shows through from behind it is not judged. */
export function blendsIn(control: HTMLElement): HTMLElement | undefined {
  const ground = channelsOf(getComputedStyle(control).backgroundColor);
  if (!isOpaque(ground)) {
    return undefined;
  }
  const isAlike = (holder: Element) => {
    const ink = channelsOf(getComputedStyle(holder).webkitTextFillColor);
    return (
      isOpaque(ink) && [0, 1, 2].every((at) => Math.abs(Number(ink[at]) - Number(ground[at])) <= SAME_COLOUR)
    );
  };
  const paintsMore = (part: HTMLElement) => {
    const { backgroundImage, backgroundColor, textShadow } = getComputedStyle(part);
    const hasPseudo = ["::before", "::after"].some((name) => getComputedStyle(part, name).content !== "none");
    const hasOwnGround = part !== control && channelsOf(backgroundColor)[3] !== 0;
    return (
      backgroundImage !== "none" || textShadow !== "none" || hasPseudo || hasOwnGround || part.matches("img")
    );
  };
  const isTypedIn = control.matches(
    "textarea,input:not([type=checkbox],[type=radio],[type=range],[type=color],[type=file])",
  );
  const holders = isTypedIn ? [control] : wordsIn(control).map((node) => node.parentElement as Element);
  const isLost = holders.length > 0 && holders.every(isAlike);
  return isLost && ![control, ...all("*", control)].some(paintsMore) ? control : undefined;
}

function linesOf(control: HTMLElement): DOMRect[] {
  const range = document.createRange();
  return wordsIn(control).flatMap((node) => {
    range.selectNodeContents(node);
    return [...range.getClientRects()];
  });
}

/** Its words run into those of the control beside it, as in a row of tabs that is too narrow. */
export function crowdedBy(control: HTMLElement, controls: HTMLElement[]): HTMLElement | undefined {
  const next = control.nextElementSibling as HTMLElement;
  const spills = (one: Element) => one.scrollWidth > one.clientWidth;
  if (!controls.includes(next) || ![control, next].some(spills) || ![control, next].every(isInFlow)) {
    return undefined;
  }
  const overlap = (one: DOMRect, other: DOMRect) =>
    Math.min(one.right, other.right) - Math.max(one.left, other.left) > TOUCHING &&
    Math.abs(one.top - other.top) < one.height / 2;
  const others = linesOf(next);
  const isCrowded = linesOf(control).some((line) => others.some((other) => overlap(line, other)));
  return isCrowded ? (control.parentElement ?? undefined) : undefined;
}
