// Which of an app's pages and data calls ran, and which of those that didn't the change touched.
import { type Coverage, type Gap, gapsOf } from "../../api/gaps.ts";
import type { FunctionSource } from "../../backend/functions/sources.ts";
import type { Token } from "../../browser/code-run.ts";
import { hasParameter, normalise, staticPath } from "../../browser/routes.ts";
import { lineOf, meets, positionOf, type Span, type Spans, union } from "../../browser/spans.ts";
import type { App } from "../../preview/app.ts";
import type { Tree } from "../../projects/tree.ts";
import { hunksOf } from "../map/hunks.ts";
import { reachableFrom, type Symbols } from "../symbols.ts";
import { type DataCall, dataCallsIn, scriptsOf } from "../world/app-source.ts";
import { type EditedFile, notRunIn, tokensIn } from "./not-run.ts";
import { pageFilesOf } from "./page-files.ts";

const MAX_LISTED_CALLS = 40;
const MAX_LISTED_FILES = 5;
const CALLS_IN_WORDS: Record<string, string> = {
  ...{ select: "reads", insert: "adds to", upsert: "saves to", update: "updates", delete: "deletes from" },
  ...{ rpc: "runs", invoke: "runs", upload: "uploads to" },
};

/** What was seen, in this check or in an earlier one of the same code. */
export type Observed = {
  /** By file that the browser loaded in this check. */
  tokens: Map<string, Token[]>;
  loaded: ReadonlySet<string>;
  /** Those in which a function ran. */
  files: ReadonlySet<string>;
  /** The kinds of request that reached the backend, and whether one got to the data. */
  requests: ReadonlyMap<string, boolean>;
  ranBefore(call: DataCall, isEdited: boolean): boolean;
  /** Whether only steps that the change reaches ran this code before. */
  wasReached(file: string, position: number): boolean;
  routes: string[];
  /** The routes that someone ended on, and the paths that someone asked for. */
  reached: ReadonlySet<string>;
  opened: ReadonlySet<string>;
  /** Part of the code runs where the browser doesn't see it. */
  hasServer: boolean;
};

type Change = { app: App; base?: Tree; symbols: Symbols; functions: FunctionSource[] };
type Item = { ran: boolean; isTouched: boolean };

export const spanOf = ({ position }: DataCall): Span => [position, position];

/** The strings that could be a function's name, and the names in functions' addresses. */
const namesIn = (text: string): string[] => text.match(/(?<=["'`]|functions\/v1\/)[\w-]+(?=["'`?/])/g) ?? [];

class Measure {
  readonly changesBackend: boolean;
  readonly #change: Change;
  readonly #seen: Observed;
  readonly #inUse: Set<string>;
  readonly #withMarkup: Set<string>;
  /** By file. Without a base, all that the template didn't bring. */
  readonly #changed: Map<string, Span[]>;
  readonly #sqlWords: Set<string>;
  /** The changed Edge Functions that no page has called in this check, as requests. */
  readonly #uncalled: string[];

  constructor(change: Change, seen: Observed) {
    const { app, symbols, base = app.template.tree } = change;
    const { tree } = app;
    this.#change = change;
    this.#seen = seen;
    const loaded = [...symbols].flatMap(([id, { file }]) =>
      seen.loaded.has(file) && !id.endsWith("#*") ? [id] : [],
    );
    this.#inUse = new Set([...seen.loaded, ...reachableFrom(loaded, symbols).map(({ file }) => file)]);
    this.#withMarkup = new Set(
      [...symbols.values()].flatMap(({ file, hasMarkup }) => (hasMarkup ? [file] : [])),
    );
    const paths = tree.changesSince(base).map(({ path }) => path);
    const scripts = scriptsOf(tree).filter(([file]) => paths.includes(file));
    this.#changed = new Map(
      scripts.map(([file, text]) => [file, hunksOf(base.text(file) ?? "", text).map(({ to }) => to)]),
    );
    this.changesBackend = paths.some((path) => /\.sql$|^supabase\/functions\//.test(path));
    this.#uncalled = change.functions
      .filter(({ files }) => paths.some((path) => files.files.has(path)))
      .map(({ name }) => `functions/${name}`)
      .filter((request) => !seen.requests.has(request));
    const sql = paths.flatMap((path) => (path.endsWith(".sql") ? (tree.text(path) ?? "") : [])).join("\n");
    const subjects =
      /\b(?:table(?:\s+if(?:\s+not)?\s+exists)?|policy\s+(?:"[^"]*"|\w+)\s+on|function|view)\s+(?:only\s+)?(?:"?public"?\.)?"?(\w+)/gi;
    this.#sqlWords = new Set([...sql.matchAll(subjects)].map(([, name = ""]) => name));
  }

  get #isTraced(): boolean {
    return !this.#seen.hasServer && this.#seen.loaded.size > 0;
  }

  pages(): (Item & { route: string; files: string[] })[] {
    const { routes, reached, opened, files: ran } = this.#seen;
    const addressOf = (pattern: string) =>
      hasParameter(pattern) ? pattern : normalise(staticPath(pattern) ?? "/");
    const all = [...new Set(routes.filter((pattern) => !pattern.includes("*")).map(addressOf))];
    const declared = pageFilesOf(this.#change.app, this.#change.symbols);
    const isReached = (route: string) =>
      reached.has(route) || (route !== "/" && [...reached].some((seen) => seen.endsWith(route)));
    return (all.length > 0 ? all : ["/"]).map((route) => {
      const exact = declared.filter(({ path }) => path.startsWith("/") && addressOf(path) === route);
      const own =
        exact.length > 0
          ? exact
          : declared.filter(({ path }) => /^[^/*]/.test(path) && route.endsWith(`/${path}`)).slice(0, 1);
      const files = own.flatMap((page) => page.files).filter((file) => this.#withMarkup.has(file));
      // With no component of its own it may only send people on.
      const wasShown = isReached(route) || (files.length === 0 && opened.has(route));
      const hasRun = files.length > 0 && files.every((file) => ran.has(file));
      const goesByCode = this.#isTraced && files.length > 0 && own.every(({ isFileRoute }) => !isFileRoute);
      const isTouched = files.some((file) => this.#changed.has(file) && !ran.has(file));
      return {
        route,
        files,
        ran: goesByCode ? hasRun && (wasShown || !hasParameter(route)) : wasShown || hasRun,
        isTouched,
      };
    });
  }

  calls(): (Item & DataCall)[] {
    const { tokens, requests, ranBefore } = this.#seen;
    // `storage/bucket` is the list of buckets.
    const usedABucket = [...requests.keys()].some((request) => /^storage\/(?!bucket$)/.test(request));
    return dataCallsIn(scriptsOf(this.#change.app.tree)).flatMap((call) => {
      const own = this.#isTraced ? tokens.get(call.file) : undefined;
      const line = own?.filter(({ position }) => lineOf(position) === call.line) ?? [];
      // The bundler leaves out what nothing uses.
      if (this.#isTraced && (own ? line.length === 0 : !this.#inUse.has(call.file))) {
        return [];
      }
      const last = call.line + (call.chain.match(/\n/g)?.length ?? 0);
      const { within, ran = false } =
        line.findLast(({ position }) => position <= call.position) ?? line[0] ?? {};
      const isNear = (span: Span) =>
        meets([positionOf(call.line) + 1, positionOf(last + 1) - 1], [span]) ||
        (within !== undefined && tokensIn(own ?? [], span).some((token) => token.within === within));
      const isEdited = this.#changed.get(call.file)?.some(isNear) ?? false;
      const wasSent = call.target ? requests.get(call.request) === true : usedABucket;
      const ranNow = wasSent && (ran || !this.#isTraced);
      return [
        {
          ...call,
          ran: ranNow || ranBefore(call, isEdited),
          isTouched: isEdited || this.#sqlWords.has(call.target) || this.#uncalled.includes(call.request),
        },
      ];
    });
  }

  /** The changed Edge Functions that no page called, and that one names outside a plain call, as in a variable or a URL. */
  uncalledByName(calls: DataCall[]): string[] {
    const texts = scriptsOf(this.#change.app.tree).flatMap(([file, text]) =>
      this.#inUse.has(file) ? text : [],
    );
    return this.#uncalled
      .filter((request) => calls.every((call) => call.request !== request))
      .map((request) => request.slice("functions/".length))
      .filter((name) =>
        texts.some((text) => /\binvoke\(\s*[^\s"']|functions\/v1/.test(text) && namesIn(text).includes(name)),
      );
  }

  /** The changed scripts with functions of their own that nothing in the app uses. */
  unused(): string[] {
    const { app, base, symbols } = this.#change;
    const declaring = new Set([...symbols.values()].map(({ file }) => file));
    // A new helper may be for later.
    const isCode = (file: string) =>
      this.#withMarkup.has(file) ||
      (base?.files.has(file) && /\bfunction\b|=>/.test(app.tree.text(file) ?? ""));
    return [...(base && this.#isTraced ? this.#changed.keys() : [])].filter(
      (file) => !this.#inUse.has(file) && declaring.has(file) && isCode(file),
    );
  }

  /** What an edit changed in the scripts that the app uses, and whether it ran. */
  edits(): EditedFile[] {
    const { tokens, files } = this.#seen;
    const { app, base } = this.#change;
    return [...(base ? this.#changed : [])].flatMap(([file, spans]) =>
      (this.#isTraced ? this.#inUse.has(file) : this.#withMarkup.has(file) && tokens.has(file))
        ? [
            {
              ...{ file, spans, tokens: tokens.get(file) ?? [], text: app.tree.text(file) ?? "" },
              hasMarkup: this.#withMarkup.has(file),
              isNew: !base?.files.has(file),
              hasRun: files.has(file),
              wasReached: (position) => this.#seen.wasReached(file, position),
            },
          ]
        : [],
    );
  }
}

const countOf = (items: Item[]) => ({ ran: items.filter(({ ran }) => ran).length, total: items.length });

export function coverageOf(
  change: Change,
  seen: Observed,
): {
  coverage: Coverage;
  pages: { route: string; ran: boolean }[];
  gaps: Gap[];
  callsRun: string[];
  /** Those that were never sent, and that the change may have broken. */
  callsUntried: DataCall[];
  missed: Spans;
} {
  const measure = new Measure(change, seen);
  const [pages, calls] = [measure.pages(), measure.calls()];
  const missed = <One extends Item>(items: One[], touched: boolean) =>
    items.filter(({ ran, isTouched }) => !ran && isTouched === touched);
  const why = (route: string) =>
    hasParameter(route) ? "no link led to one" : "nobody in the check got to see it";
  const named = new Set([
    ...missed(pages, true).flatMap(({ files }) => files),
    ...missed(calls, true).map(({ file }) => file),
  ]);
  const edits = measure.edits();
  const code = notRunIn(edits, { hasBranches: !seen.hasServer });
  const unused = measure
    .unused()
    .slice(0, MAX_LISTED_FILES)
    .map((file) => `What changed in ${file} never ran: nothing in the app uses that file.`);
  const placeOf = ({ file, line }: DataCall) => `${file}:${line}`;
  const others = missed(calls, false);
  const more = others.length > MAX_LISTED_CALLS ? ` and ${others.length - MAX_LISTED_CALLS} more` : "";
  const notRun = [
    ...missed(pages, true).map(
      ({ route }) => `The page ${route} is part of this change, and never ran: ${why(route)}.`,
    ),
    ...missed(calls, true).map(
      (call) =>
        `The call that ${CALLS_IN_WORDS[call.operation] ?? "uses"} ${call.target ? `"${call.target}"` : "a bucket"} at ${placeOf(call)} is part of this change, and ${seen.requests.get(call.request) === false ? "the database turned it down each time" : "never ran"}.`,
    ),
    ...measure
      .uncalledByName(calls)
      .map((name) => `The function "${name}" is part of this change, and no page got as far as calling it.`),
    ...code.missed.flatMap(({ file, message }) => (named.has(file) ? [] : [message])),
    // Beside a change to the app itself, such a file is only kept in step with it.
    ...(edits.length === 0 ? unused : []),
  ];
  const notReached = [
    ...code.branches,
    ...(edits.length > 0 ? unused : []),
    ...missed(pages, false).map(({ route }) => `The page ${route} was not reached: ${why(route)}.`),
    ...(others.length > 0
      ? [`Data calls that never ran: ${others.slice(0, MAX_LISTED_CALLS).map(placeOf).join(", ")}${more}.`]
      : []),
  ];
  return {
    coverage: { pages: countOf(pages), dataCalls: countOf(calls) },
    pages: pages.map(({ route, ran }) => ({ route, ran })),
    gaps: [...gapsOf("not_run", notRun), ...gapsOf("not_reached", notReached)],
    missed: union(
      ...code.missed.map(({ file, spans }) => ({ [file]: spans })),
      ...missed(calls, true).map((call) => ({ [call.file]: [spanOf(call)] })),
    ),
    callsUntried: calls.filter(
      ({ ran, isTouched, request }) =>
        !ran && (isTouched || measure.changesBackend) && seen.requests.get(request) !== false,
    ),
    callsRun: calls.filter(({ ran }) => ran).map(({ id }) => id),
  };
}
