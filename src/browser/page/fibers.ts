// React's own tree of what is on the page, and where its parts were written.
import type { Place } from "../observations.ts";

type Fiber = { return?: Fiber; memoizedProps: object };
type Source = { fileName: string; lineNumber: number };

const MAX_PLACES = 6;

/** The preview's JSX runtime notes here where each element was written. */
export const sources = new WeakMap<object, Source>();

export function placeOf(props: object): Place | undefined {
  const source = sources.get(props);
  return source && { file: source.fileName.replace(/^app:/, ""), line: source.lineNumber };
}

export function reactProperty<Value>(element: Node, prefix: string): Value | undefined {
  return Object.entries(element).find(([key]) => key.startsWith(prefix))?.[1];
}

/** An app is mounted near the start of its document. */
export function rootFibers<Root>(): Root[] {
  const first = [...document.querySelectorAll("body, body *")].slice(0, 50);
  return [document, ...first].flatMap(
    (node) =>
      reactProperty<{ stateNode?: { current?: Root } }>(node, "__reactContainer$")?.stateNode?.current ?? [],
  );
}

/** The props that the app's own markup gave to the element and to each component around it. */
function ownProps(element: Element): object[] {
  const all: object[] = [];
  for (let fiber = reactProperty<Fiber>(element, "__reactFiber$"); fiber; fiber = fiber.return) {
    all.push(...(sources.has(fiber.memoizedProps) ? [fiber.memoizedProps] : []));
  }
  return all;
}

const allPlacesOf = (element: Element): Place[] => ownProps(element).flatMap((props) => placeOf(props) ?? []);

/** From the element's own markup outwards, through the nearest components that hold it. */
export const placesOf = (element: Element): Place[] => allPlacesOf(element).slice(0, MAX_PLACES);

/** The files of all the components that hold the element, any of which may hand it what it does. */
export function ownersOf(element: Element): string[] {
  return [...new Set(allPlacesOf(element).map(({ file }) => file))];
}

/** The value that the app gave to the component which drew this option. */
export function valueBehind(option: Element): string | undefined {
  const { value } = (ownProps(option)[0] ?? {}) as { value?: unknown };
  return typeof value === "string" ? value : undefined;
}

export function handles(element: Element, event: string): boolean {
  return reactProperty<Record<string, unknown>>(element, "__reactProps$")?.[event] !== undefined;
}

/** Whether a popover around this button holds a calendar and little else. */
export function opensCalendar(button: Element): boolean {
  type Props = { children?: unknown; mode?: unknown };
  const inside = ({ children }: Props): Props[] =>
    ([children].flat(10) as ({ props?: Props } | undefined)[]).flatMap((child) => child?.props ?? []);
  return ownProps(button)
    .slice(0, MAX_PLACES)
    .some((props) => inside(props).length === 2 && inside(inside(props)[1] as Props)[0]?.mode === "single");
}
