import { PreviewError } from "../platform/errors.ts";
import type { Template } from "../projects/templates.ts";
import type { App } from "./app.ts";
import type { SourceMaps } from "./browser-frames.ts";

/** The registry lacks a package or version that the app names. Unlike an outage, that is a fault of the app. */
export class MissingPackage extends PreviewError {}

export type SourceFault = {
  message: string;
  file?: string;
  line?: number;
  /** `syntax`: a script doesn't parse. `unexplained`: a tool failed, and the message is the end of its output. */
  cause?: "syntax" | "unexplained";
};

/** `development` is slower, and spells out the errors that frameworks shorten in production. */
export type BuildMode = "production" | "development";

/**
 * A top-level declaration or an export. Its id is `file#name`, `file#export name`, or `file#*` for
 * everything that the file exports.
 */
export type SourceSymbol = {
  file: string;
  uses: string[];
  hasMarkup?: boolean;
  isPlaceholder?: boolean;
  lateHooks?: LateHook[];
  calls?: WrittenCall[];
  addresses?: WrittenAddress[];
  emptyChoices?: EmptyChoice[];
};

/** A call of the Supabase client. Each column or argument comes with the texts that the source gives it. */
export type WrittenCall = {
  line: number;
  api: "rest" | "rpc" | "storage" | "functions";
  target: string;
  operation: string;
  select?: string;
  returnsRows?: boolean;
  /** It fails if more than one row matches. */
  isSingle?: boolean;
  onConflict?: string;
  filters: [column: string, texts: string[]][];
  values: [column: string, texts: string[]][];
  /** It sends nothing besides `values`. */
  isWhole: boolean;
};

/** Where the code sends people, with `*` for a part that varies. */
export type WrittenAddress = { path: string; line: number };

/** A `SelectItem` whose value is an empty text. */
export type EmptyChoice = { label: string; line: number };

/** A hook that is called after a return whose condition reads `cause`, which the hook `source` gives and changes. */
export type LateHook = { hook: string; cause: string; source: string; line: number };

/** What reading the source tells, without running it. */
export type Outline = {
  importFaults: SourceFault[];
  symbols: Map<string, SourceSymbol>;
  /** Paths that look like routes. A router mounted under another path makes some of them wrong. */
  routes: string[];
};

export type MappedStack = { stack: string; file?: string; line?: number };

/** `path` is that of the request during which it was logged. */
export type ServerLog = { level: string; text: string; path?: string; file?: string; line?: number };

/** A built app. Equal trees share one, unless their builder's `variant` tells them apart. */
export type Site = {
  /** `head` is markup that every page must run before its own scripts. */
  fetch(request: Request, page: { app: App; head: string }): Promise<Response>;
  /** Rewrites a browser's stack trace to name source files and lines. */
  mapStack(stack: string): Promise<MappedStack>;
  sourceMaps?: SourceMaps;
  /** Whether it was built with a version of a package's file, such as `clsx/clsx.js`, that has this string. */
  packageSays?(text: string, file: string): Promise<boolean>;
  bytes: number;
  /** `since` is a time from `performance.now()`. */
  serverLogs?(since: number): ServerLog[];
  /** Called when it leaves the cache. */
  release?(): void;
};

/** What reading and bundling the source found. */
export type Findings = {
  outline: Outline;
  /** What failed, apart from the outline's import faults. */
  faults: SourceFault[];
  /** Some file is nested too deeply to give to any other tool. */
  isTooDeep: boolean;
};

export type Build = Findings & {
  /** It was dropped or ran out of time, so another try may end differently. */
  isProvisional?: boolean;
  /** Missing when the app doesn't build. */
  site?: Site;
  /** The entries of the cache folder without which it must be built again. */
  entries: string[];
};

/** A server's build stays with the service, which serves it as it does a preview. Source `maps` go by their scripts' paths, and are never served. */
export type ProductionBuild =
  | { kind: "static"; files: Map<string, Buffer>; maps: Map<string, Buffer>; spaFallback: boolean }
  | { kind: "server" };

/** `env` holds the variables that the app's pages may read, without the template's prefix. */
export type ProductionOptions = { env: Record<string, string>; signal: AbortSignal };

/** One way to check and build apps. A template's manifest names its builder. */
export interface Builder {
  /** What the operator must do before this builder can work, if anything. */
  unavailable?(): Promise<string | undefined>;
  prepare(template: Template): Promise<void>;
  warm(template: Template): Promise<void>;
  /** For an app with tools of its own: gets them ready for its next build, or keeps them so. */
  keepWarm?(app: App): Promise<void>;
  preparePackages(app: App, signal: AbortSignal, names?: string[]): Promise<void>;
  /** What a build depends on besides the tree. By default, the mode. */
  variant?(app: App, mode: BuildMode): string;
  build(app: App, mode: BuildMode, signal: AbortSignal): Promise<Build>;
  checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]>;
  /** Missing if its apps need a server. */
  buildStatic?(app: App, options: ProductionOptions): Promise<Map<string, Buffer>>;
  close(): Promise<void>;
}

export function placed({ file, line, message }: SourceFault): string {
  return file ? `${[file, line].filter(Boolean).join(":")}: ${message}` : message;
}

export function buildFailure(faults: SourceFault[]): PreviewError {
  const lines = faults.map((fault) => `- ${placed(fault)}`);
  return new PreviewError(`The app doesn't build:\n${lines.slice(0, 20).join("\n")}`);
}
