// Who uses what, among an app's top-level declarations.
import type { SourceSymbol } from "../preview/builder.ts";

export type Symbols = ReadonlyMap<string, SourceSymbol>;

function usesOf(id: string, symbols: Symbols): string[] {
  const [, file, name] = /^(.*)#export (.*)$/.exec(id) ?? [];
  // A name that a file doesn't export itself may come through its `export *`.
  const starred = symbols.get(`${file}#export *`)?.uses.map((all) => `${all.slice(0, -1)}export ${name}`);
  return symbols.get(id)?.uses ?? starred ?? [];
}

/** Everything that `starts` use, directly or through other declarations, barrels and lazy imports. */
export function reachableFrom(
  starts: string[],
  symbols: Symbols,
  goesOn = (_: SourceSymbol) => true,
): SourceSymbol[] {
  const ids = new Set(starts);
  for (const id of ids) {
    const symbol = symbols.get(id);
    for (const next of !symbol || goesOn(symbol) ? usesOf(id, symbols) : []) {
      ids.add(next);
    }
  }
  return [...ids].flatMap((id) => symbols.get(id) ?? []);
}

/**
 * These files, and those that use a value or a helper of theirs. A component's users are left out: it runs when they
 * show it, whereas a constant is read with no trace of its file. `runs` says whether a file has functions that do.
 */
export function withUsers(files: string[], symbols: Symbols, runs = (_file: string) => true): Set<string> {
  const users = new Map<string, string[]>();
  for (const [id, { uses }] of symbols) {
    for (const used of uses.flatMap((one) => (symbols.has(one) ? [one] : usesOf(one, symbols)))) {
      users.set(used, [...(users.get(used) ?? []), id]);
    }
  }
  const namesComponent = (id: string) =>
    isAlias(id, symbols) && reachableFrom([id], symbols).some(({ hasMarkup }) => hasMarkup);
  const isValue = (id: string, { file, hasMarkup }: SourceSymbol) =>
    !runs(file) || (!hasMarkup && !namesComponent(id));
  const reached = new Set(
    [...symbols].flatMap(([id, symbol]) => (files.includes(symbol.file) && isValue(id, symbol) ? [id] : [])),
  );
  const all = new Set(files);
  for (const id of reached) {
    for (const user of users.get(id) ?? []) {
      const { file, hasMarkup } = symbols.get(user) as SourceSymbol;
      all.add(file);
      if (!hasMarkup || !runs(file)) {
        reached.add(user);
      }
    }
  }
  return all;
}

/** An export or an import, which only gives another declaration a name. */
function isAlias(id: string, symbols: Symbols): boolean {
  const { file, uses } = symbols.get(id) as SourceSymbol;
  return /#(export |\*$)/.test(id) || uses.every((used) => !used.startsWith(`${file}#`));
}

/** These files, and those that import anything from them by name. */
export function importersOf(files: string[], symbols: Symbols): string[] {
  const isOfFiles = (id: string) => files.includes(id.slice(0, id.lastIndexOf("#")));
  const importers = [...symbols.values()].flatMap(({ file, uses }) => (uses.some(isOfFiles) ? [file] : []));
  return [...new Set([...files, ...importers])];
}

/** The files whose data may flow to these: all that import them, however indirectly, and the hooks and helpers of those. */
export function feedersOf(files: string[], symbols: Symbols): Set<string> {
  let above = files;
  for (let count = 0; count < above.length; above = importersOf(above, symbols)) {
    count = above.length;
  }
  const starts = [...symbols].flatMap(([id, { file }]) => (above.includes(file) ? [id] : []));
  const used = new Set(
    reachableFrom(starts, symbols, ({ file, hasMarkup }) => !hasMarkup || above.includes(file)),
  );
  const helpers = [...symbols].filter(
    ([id, one]) => used.has(one) && !one.hasMarkup && !isAlias(id, symbols),
  );
  return new Set([...above, ...helpers.map(([, { file }]) => file)]);
}
