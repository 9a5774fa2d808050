// A fault of layout, in words for the agent.
import type { Finding } from "./findings.ts";
import type { LayoutFault } from "./observations.ts";

const MESSAGES: Record<LayoutFault["cause"], (fault: LayoutFault) => string> = {
  wide: ({ element, pageWidth }) =>
    `the page scrolls sideways: ${element} makes it ${pageWidth} px wide. Let it shrink or wrap, or put it in a box with overflow-x-auto.`,
  cutAtSide: ({ element, name }) =>
    `"${name}" is cut off at the side of ${element}, and no scrolling shows it. Let the row wrap or stack, or give it overflow-x-auto.`,
  cutInDialog: ({ element, name }) =>
    `"${name}" is out of sight in a dialog that doesn't scroll to it. Give ${element} max-h-[90dvh] and overflow-y-auto.`,
  adrift: ({ element }) =>
    `the dialog ${element} opens outside the window, where no scrolling goes. Leave its position fixed.`,
  covered: ({ element, name }) =>
    `"${name}" stays under the fixed bar ${element}, however far the page is scrolled. Pad the page by the bar's height.`,
  crowded: ({ element, name }) =>
    `the words of "${name}" run into those beside it in ${element}. Let the row wrap or scroll, or shorten them.`,
  blendsIn: ({ element, name }) =>
    `the words of "${name}" have the colour of its background, so nobody can read them. Change one of the two in ${element}.`,
  doubled: ({ element }) =>
    `the page has ${element} twice. Draw it in the layout or in the page, and not in both.`,
};

export function layoutFinding(fault: LayoutFault, route: string): Finding {
  const { cause, element, places } = fault;
  // The UI kit's boxes all have the same classes, so the app's own file tells them apart.
  const file = places.find((place) => !place.file.includes("/ui/"))?.file;
  const kind = cause === "wide" ? "overflow" : "layout";
  return {
    ...{ kind, route, places },
    signature: cause === "wide" ? `overflow ${element}` : `${cause} ${file ?? element}`,
    likeness: `${cause} ${route}`,
    message: `At ${fault.windowWidth} px ${MESSAGES[cause](fault)}`,
  };
}
