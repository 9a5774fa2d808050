// Which of an app's pages and data calls ran, and which of those that didn't the change touched.
import { type Coverage, type Gap, gapsOf } from "../../api/gaps.ts";
import type { LineRun } from "../../browser/code-run.ts";
import { hasParameter, normalise, staticPath } from "../../browser/routes.ts";
import type { App } from "../../preview/app.ts";
import type { Tree } from "../../projects/tree.ts";
import { reachableFrom, type Symbols } from "../symbols.ts";
import { type DataCall, dataCallsIn, scriptsOf } from "../world/app-source.ts";
import { changedLines } from "./changed-lines.ts";
import { pageFilesOf } from "./page-files.ts";

const MAX_LISTED_CALLS = 40;
const MAX_UNMAPPED_LINES = 20;
const CALLS_IN_WORDS: Record<string, string> = {
  ...{ select: "reads", insert: "adds to", upsert: "saves to", update: "updates", delete: "deletes from" },
  ...{ rpc: "runs", invoke: "runs", upload: "uploads to" },
};

/** What was seen, in this check or in an earlier one of the same code. */
export type Observed = {
  /** By file that the browser loaded in this check. */
  lines: Map<string, Map<number, LineRun>>;
  loaded: ReadonlySet<string>;
  /** Those in which a function ran. */
  files: ReadonlySet<string>;
  /** The kinds of request that reached the backend, and the ids of the calls that ran before. */
  requests: ReadonlySet<string>;
  earlierCalls: ReadonlySet<string>;
  routes: string[];
  /** The routes that someone ended on, and the paths that someone asked for. */
  reached: ReadonlySet<string>;
  opened: ReadonlySet<string>;
  /** Part of the code runs where the browser doesn't see it. */
  hasServer: boolean;
};

type Change = { app: App; base?: Tree; symbols: Symbols };
type Item = { ran: boolean; isTouched: boolean };

/** A source map may leave out a line of text in markup. It ran if the function around it did. */
function lineRunAt(lines: Map<number, LineRun>, number: number): LineRun | undefined {
  const near = (step: number) =>
    Array.from({ length: MAX_UNMAPPED_LINES }, (_, far) => lines.get(number + step * far)).find(Boolean);
  const [above, below] = [near(-1), near(1)];
  return above === below || (above?.within && above.within === below?.within) ? above : undefined;
}

class Measure {
  readonly #change: Change;
  readonly #seen: Observed;
  readonly #inUse: Set<string>;
  readonly #withMarkup: Set<string>;
  /** By file. Without a base, all that the template didn't bring. */
  readonly #changed: Map<string, Set<number>>;
  readonly #sqlWords: Set<string>;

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
    this.#changed = new Map(scripts.map(([file, text]) => [file, changedLines(base.text(file) ?? "", text)]));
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
    const { lines, requests, earlierCalls } = this.#seen;
    // `storage/bucket` is the list of buckets.
    const usedABucket = [...requests].some((request) => /^storage\/(?!bucket$)/.test(request));
    return dataCallsIn(scriptsOf(this.#change.app.tree)).flatMap((call) => {
      const own = this.#isTraced ? lines.get(call.file) : undefined;
      const line = own?.get(call.line);
      // The bundler leaves out what nothing uses.
      if (this.#isTraced && (own ? !line : !this.#inUse.has(call.file))) {
        return [];
      }
      const changed = [...(this.#changed.get(call.file) ?? [])];
      const last = call.line + (call.chain.match(/\n/g)?.length ?? 0);
      const isNear = (number: number) =>
        (number >= call.line && number <= last) ||
        (line?.within !== undefined && own?.get(number)?.within === line.within);
      const wasSent = call.target ? requests.has(call.request) : usedABucket;
      const ranNow = wasSent && (!this.#isTraced || line?.ran === true);
      return [
        {
          ...call,
          ran: ranNow || earlierCalls.has(call.id),
          isTouched: changed.some(isNear) || this.#sqlWords.has(call.target),
        },
      ];
    });
  }

  /** The components of an edit in which none of the changed code ran, or all its files if none did anywhere. */
  filesNotRun(): string[] {
    const { lines, files } = this.#seen;
    const measured = [...(this.#change.base ? this.#changed : [])].flatMap(([file, numbers]) => {
      const own = lines.get(file);
      const changed = [...numbers].flatMap((number) => (own && lineRunAt(own, number)) ?? []);
      if (!own || changed.length === 0) {
        const isMissed =
          this.#isTraced && this.#inUse.has(file) && this.#withMarkup.has(file) && !files.has(file);
        return isMissed ? [{ file, ran: false }] : [];
      }
      const inFunctions = changed.filter(({ within }) => within !== undefined);
      const hasFunctions = [...own.values()].some(({ within }) => within !== undefined);
      // A constant has its effect when the functions beside it run.
      const ran =
        inFunctions.length > 0
          ? inFunctions.some((line) => line.ran)
          : files.has(file) || !hasFunctions || !this.#withMarkup.has(file);
      return this.#isTraced || this.#withMarkup.has(file) ? [{ file, ran }] : [];
    });
    const hasAnyRun = measured.some(({ ran }) => ran);
    return measured
      .filter(({ file, ran }) => !ran && (!hasAnyRun || this.#withMarkup.has(file)))
      .map(({ file }) => file);
  }
}

const countOf = (items: Item[]) => ({ ran: items.filter(({ ran }) => ran).length, total: items.length });

export function coverageOf(
  change: Change,
  seen: Observed,
): { coverage: Coverage; pages: { route: string; ran: boolean }[]; gaps: Gap[]; callsRun: string[] } {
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
  const placeOf = ({ file, line }: DataCall) => `${file}:${line}`;
  const others = missed(calls, false);
  const more = others.length > MAX_LISTED_CALLS ? ` and ${others.length - MAX_LISTED_CALLS} more` : "";
  const notRun = [
    ...missed(pages, true).map(
      ({ route }) => `The page ${route} is part of this change, and never ran: ${why(route)}.`,
    ),
    ...missed(calls, true).map(
      (call) =>
        `The call that ${CALLS_IN_WORDS[call.operation] ?? "uses"} ${call.target ? `"${call.target}"` : "a bucket"} at ${placeOf(call)} is part of this change, and never ran.`,
    ),
    ...measure
      .filesNotRun()
      .flatMap((file) => (named.has(file) ? [] : [`What changed in ${file} never ran.`])),
  ];
  const notReached = [
    ...missed(pages, false).map(({ route }) => `The page ${route} was not reached: ${why(route)}.`),
    ...(others.length > 0
      ? [`Data calls that never ran: ${others.slice(0, MAX_LISTED_CALLS).map(placeOf).join(", ")}${more}.`]
      : []),
  ];
  return {
    coverage: { pages: countOf(pages), dataCalls: countOf(calls) },
    pages: pages.map(({ route, ran }) => ({ route, ran })),
    gaps: [...gapsOf("not_run", notRun), ...gapsOf("not_reached", notReached)],
    callsRun: calls.filter(({ ran }) => ran).map(({ id }) => id),
  };
}
