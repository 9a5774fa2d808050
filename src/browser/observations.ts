import type { Spans } from "./spans.ts";

export type Viewport = { width: number; height: number };

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 360, height: 740 };

/** `declared` routes come from the running router, `guessed` ones from reading the source. */
export type RouteOrigin = "declared" | "guessed" | "linked";

export type PageLog = {
  /** A console level such as `log` or `warning`, or `uncaught`, or `request` for one that failed. */
  level: string;
  text: string;
  stack?: string;
  file?: string;
  line?: number;
};

export type Place = { file: string; line: number };

/** A component with markup inside. While it draws nothing, `lines` are the first and the last of that markup. */
export type Panel = Place & { isOpen: boolean; lines: number[] };

/** How a step finds an element. `nth` counts those of one name, from 1. */
export type Named = { name: string; nth?: number };

export type Field = Named & {
  kind: "text" | "choice" | "toggle" | "file";
  type: string;
  isRequired: boolean;
  isInvalid: boolean;
  isEmpty: boolean;
  /** What it shows. */
  value: string;
  /** Unknown until a select that is made of other elements has been opened. */
  choices?: number;
  /** It searches for something that its form needs. */
  looksUp?: boolean;
  /** It may take what was typed on Enter, as for a tag. */
  hearsKeys?: boolean;
  /** The names by which the code knows it. */
  hints: string;
  placeholder?: string;
  pattern?: string;
  min?: string;
  max?: string;
  step?: string;
  minLength: number;
  maxLength: number;
};

/** `shape` is shared by the rows of a list. `isFraming` marks the navigation that pages share. */
type Located = { shape: string; isFraming: boolean; places: Place[] };

/** A `<form>`, or fields with buttons beside them. */
export type Form = Located & {
  fields: Field[];
  radios: Named[][];
  /** A day to choose in each of its calendars that has none chosen. */
  days: Named[];
  /** With a real submit button, the browser decides what Enter does. */
  isReal: boolean;
  submits: Named[];
  otherButtons: Named[];
  /** Its rows of like things to click, such as time slots or stars. */
  options: Named[][];
  /** Those of its tabs that aren't chosen. */
  tabs: Named[];
};

export type Control = Named &
  Located & {
    role: string;
    /** For a select or a file field that belongs to no form. */
    field?: Field;
    href?: string;
    /** For what can be dragged: the words of the next column, or of the next row. */
    dropOn?: string;
    /** For a link to a part of this page: whether the page has that part. */
    hasTarget?: boolean;
    /** It is chosen already, or holds its own state, so a click needn't change the page. */
    isCurrent: boolean;
    /** A second click takes the first one back. */
    isToggle?: boolean;
    /** It belongs to a message that will go away. */
    isPassing: boolean;
  };

/** `isCertain`: it says in words that it is loading. */
export type Loader = { text: string; isCertain: boolean; places: Place[] };

/** `element` is the markup that is to blame, and `name` that of the control which suffers. */
export type LayoutFault = {
  cause: "wide" | "cutAtSide" | "cutInDialog" | "adrift" | "covered" | "crowded" | "blendsIn" | "doubled";
  element: string;
  places: Place[];
  name?: string;
  windowWidth: number;
  pageWidth?: number;
};

/** What the last action did. */
export type Effects = {
  didSomething: boolean;
  showedText: boolean;
  /** It was a click beside fields that were all empty. */
  leftBlank?: boolean;
  threw?: boolean;
  /** It gave something to the person: a download, a copy, a print or another window. */
  handedOver?: boolean;
  /** It brought some part of the page into view. */
  scrolled?: boolean;
  /** The addresses that it led to, one after another. */
  addresses?: string[];
  /** Coming back to the tab took away what was typed here. `isReplaced`: the field itself went. */
  lostInput?: { name: string; isReplaced: boolean; places: Place[] };
  /** One of a row of choices submitted its form, as a button with no type does. */
  straySubmit?: { name: string; places: Place[] };
  /** The typed marks in the row of a list that it was about, and in the other rows. */
  row?: { own: string[]; others: string[] };
  /** The request that was kept from leaving. The page waits for it until it is loaded again. */
  heldBack?: "signOut" | "guest" | "delete";
};

/** What a page shows once it has settled. */
export type PageState = {
  address: string;
  heading: string;
  /** The lines that it shows, without fields and passing messages. */
  text: string[];
  /** How the message that the last action brought is marked up, if it is. */
  tone?: "success" | "error";
  /** The words of a passing message that tells of an error. */
  complaint?: string;
  /** The app's own pictures that it shows, without those that have something to fall back on. */
  pictures: { path: string; places: Place[] }[];
  /** One of its pictures is a file that was uploaded. */
  showsUpload?: boolean;
  /** What led here handed the page something that its address doesn't hold. */
  hasState: boolean;
  /** The keys in the browser's storage that it read and changed since the last look. */
  storage: { read: string[]; changed: string[] };
  hasAsked: boolean;
  /** The tables whose changes can reach it later. A timer that may poll stands for `*`. */
  hearsOf: string[];
  hasContent: boolean;
  /** Apart from the navigation that every page has. */
  hasOwnContent: boolean;
  controls: Control[];
  forms: Form[];
  /** The names of the buttons that can't be used yet. */
  disabled: string[];
  /** A dialog or a menu is open. */
  isCovered?: boolean;
  loader?: Loader;
  /** The request that it sends without end. */
  loop?: string;
  /** Supabase's client has taken its lock and not given it back, so every request waits. */
  holdsSessionLock?: boolean;
  effects: Effects;
  /** Whether a router found a route for this address. */
  matched: boolean;
  /** Errors that an error boundary is holding back. */
  caught: { text: string; stack?: string }[];
  /** What the router puts before a route to make an address: a base name, or `/#`. */
  base: string;
  routes: string[];
  links: string[];
};

export type Screen = PageState & {
  /** `left`: it sent the visitor to another site. `froze`: it never answered. */
  outcome: "settled" | "left" | "froze" | "crashed";
  /** Whether it asked for something outside that it may wait for, which always fails here. */
  wasBlocked: boolean;
  /** That was code or data, on which a control may depend. */
  needsOutside: boolean;
  /** The hosts of that code and data. */
  outside: string[];
  logs: PageLog[];
  /** What the server said to the last request for a document, after any redirects. */
  answer?: { status: number; path: string };
};

/** `code` is what ran. */
export type Visit = Screen & { path: string; origin: RouteOrigin; layoutFaults?: LayoutFault[]; code: Spans };

type Counted = { start: number; end: number; ran: boolean };

/** A script's functions as V8 reports them: those that were called since it was last asked, and their neighbours. */
export type ScriptRun = {
  url: string;
  functions: (Counted & { branches: Counted[]; isModule: boolean })[];
};

/** What ran, and what was drawn, since a tab was last asked. */
export type TabRun = { scripts: ScriptRun[]; panels: Panel[] };

/** A request or response on its way between the browser's process and the service. */
export type WireRequest = { url: string; method: string; headers: [string, string][]; body?: Uint8Array };
export type WireResponse = { status: number; headers: [string, string][]; body: Uint8Array };

/** The page never got as far as to be judged. */
export function isStuck({ outcome }: Screen): boolean {
  return outcome === "froze" || outcome === "crashed";
}

/** A check's browser is offline and has no camera, permissions or service worker, unlike a real visitor's. */
const NETWORK_ERROR =
  /Failed to fetch|Failed to load|Network ?Error|no supported source|cannot be decoded|^(Error: )?(\[object )?Event\]?$/i;
const DEVICE_ERROR =
  /^(NotAllowedError|NotReadableError)\b|Requested device not found|Failed to (register|update) a ServiceWorker/;

/** What the page threw, apart from what only the check's surroundings make it throw. */
export function thrownBy({ logs, wasBlocked }: Screen): PageLog[] {
  const thrown = logs.filter(
    ({ level, text }) =>
      level === "uncaught" && !DEVICE_ERROR.test(text) && !(wasBlocked && NETWORK_ERROR.test(text)),
  );
  return [...new Map(thrown.map((error) => [error.text, error])).values()];
}
