// The markup inside a closed dialog or an unchosen tab is worked out at each render, and yet nobody has seen it.
import type { Panel } from "../observations.ts";
import { placeOf, rootFibers } from "./fibers.ts";

type Props = { children?: unknown };
type Fiber = { child?: Fiber; sibling?: Fiber; stateNode?: unknown; memoizedProps?: Props };

/** These go into the document's head, and draw nothing. */
const OF_HEAD = /^(title|meta|link|script|style)$/;

const known = new Map<string, Panel>();
const untaken = new Set<Panel>();

/** The lines of this file on which the elements inside begin. */
function linesIn({ children }: Props, file: string): number[] {
  return ([children].flat(10) as ({ type?: unknown; props?: Props } | undefined)[]).flatMap((child) => {
    const place = child?.props && placeOf(child.props);
    const isDrawn = typeof child?.type !== "string" || !OF_HEAD.test(child.type);
    return place?.file === file && isDrawn ? [place.line, ...linesIn(child?.props ?? {}, file)] : [];
  });
}

function note(props: Props, isOpen: boolean): void {
  const place = placeOf(props);
  const key = `${place?.file}:${place?.line}`;
  const before = known.get(key);
  if (!place || before?.isOpen) {
    return;
  }
  const lines = isOpen ? [] : [...linesIn(props, place.file), ...(before?.lines ?? [])];
  const panel = { ...place, isOpen, lines: lines.length > 0 ? [Math.min(...lines), Math.max(...lines)] : [] };
  if (isOpen || `${panel.lines}` !== `${before?.lines ?? []}`) {
    known.set(key, panel);
    untaken.add(panel);
  }
}

/** Says whether any of these siblings draws something. */
function noteFrom(first?: Fiber): boolean {
  let drawsAny = false;
  for (let fiber = first; fiber; fiber = fiber.sibling) {
    const { child, stateNode, memoizedProps: props } = fiber;
    const isElement = stateNode instanceof Element;
    // An unchosen tab leaves an empty box behind.
    const draws =
      noteFrom(child) || stateNode instanceof Text || (isElement && !stateNode.hasAttribute("hidden"));
    if (!isElement && props?.children) {
      note(props, draws);
    }
    drawsAny ||= draws;
  }
  return drawsAny;
}

export function notePanels(): void {
  rootFibers<Fiber>().forEach(noteFrom);
}

/** What has been learnt since this was last called. */
export function takePanels(): Panel[] {
  notePanels();
  const panels = [...untaken];
  untaken.clear();
  return panels;
}
