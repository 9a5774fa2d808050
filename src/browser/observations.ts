export type Viewport = { width: number; height: number };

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

/** What the probe sees in a page that has settled. */
export type PageState = {
  hasContent: boolean;
  /** Whether a router found a route for this address. */
  matched: boolean;
  /** Errors that an error boundary is holding back. */
  caught: { text: string; stack?: string }[];
  /** What the router puts before a route to make an address: a base name, or `/#`. */
  base: string;
  routes: string[];
  links: string[];
};

export type Visit = PageState & {
  path: string;
  origin: RouteOrigin;
  /** `left`: it sent the visitor to another site. `froze`: it never answered. */
  outcome: "settled" | "left" | "froze" | "crashed";
  /** Whether it asked for something outside, which always fails here. */
  wasBlocked: boolean;
  logs: PageLog[];
  /** What the server said to the last request for a document, after any redirects. */
  answer?: { status: number; path: string };
};

/** A request or response on its way between the browser's process and the service. */
export type WireRequest = { url: string; method: string; headers: [string, string][]; body?: Uint8Array };
export type WireResponse = { status: number; headers: [string, string][]; body: Uint8Array };

/** The page never got as far as to be judged. */
export function isStuck({ outcome }: Visit): boolean {
  return outcome === "froze" || outcome === "crashed";
}
