import { randomUUID } from "node:crypto";
import { applyNew, applyOld } from "./apply.ts";
import { type Catalog, readCatalog } from "./catalog/catalog.ts";
import { type Layout, readLayout, renamesBetween } from "./catalog/layout.ts";
import { type Migration, parseMigration } from "./replay/migration.ts";
import type { Skipped } from "./replay/replay.ts";
import type { SqlFile } from "./schemas.ts";
import type { Shadow } from "./shadow/shadow.ts";
import type { Openings } from "./sql/openings.ts";

/** A schema as some migrations left it. */
export interface State {
  files: Migration[];
  skipped: Skipped[];
  openings: Openings;
  /** For each opening that an earlier file declared, the schema as that file left it. */
  declaredOn: Map<string, Catalog>;
  layout: Layout;
  catalog: Catalog;
}

/** Nothing can be vacuumed inside a transaction, so dead rows pile up under a history that is kept. */
const MAX_REUSES = 24;

/** Keeps the last history applied, so that the next check on it, or on a longer one, starts from there. */
export class History {
  readonly #shadow: Shadow;
  #kept: { sources: SqlFile[]; state: State; savepoint: string; reuses: number } | undefined;
  #empty: State | undefined;

  constructor(shadow: Shadow) {
    this.#shadow = shadow;
  }

  /** Brings the shadow to the state that the files leave. */
  async reach(sources: SqlFile[]): Promise<State> {
    const shadow = this.#shadow;
    const isPrefix = this.#kept?.sources.every(
      ({ name, sql }, place) => sources[place]?.name === name && sources[place].sql === sql,
    );
    const kept = isPrefix ? this.#kept : undefined;
    this.#kept = undefined;
    if (!kept) {
      shadow.begin();
    }
    this.#empty ??= { files: [], skipped: [], openings: new Map(), declaredOn: new Map(), ...this.#read() };
    let state = kept?.state ?? this.#empty;
    const files = sources.slice(state.files.length).map(parseMigration);
    for (const file of files) {
      const skipped = await applyOld(shadow, file, state.skipped);
      state = this.#after(state, file, file === files.at(-1));
      state.skipped = skipped;
    }
    // An author can't name it, and so can't return to it or release it.
    const savepoint = (files.length === 0 && kept?.savepoint) || `kept_${randomUUID().replaceAll("-", "")}`;
    if (savepoint !== kept?.savepoint) {
      shadow.superuser(`savepoint ${savepoint}`);
    }
    this.#kept = { sources, state, savepoint, reuses: kept ? kept.reuses + 1 : 0 };
    return state;
  }

  /** Applies a new migration on top. {@link rewind} undoes it. */
  async add(state: State, migration: Migration, declared: Openings): Promise<State> {
    await applyNew(this.#shadow, migration, state.files);
    return withDeclared(this.#after(state, migration, true), declared);
  }

  /** Undoes all that was done since {@link reach}. */
  rewind(): void {
    if (this.#kept) {
      this.#shadow.recover(this.#kept.savepoint);
      this.#shadow.endFile();
    }
  }

  /** Readies the shadow for the next check. */
  rest(): void {
    if (this.#kept && this.#kept.sources.length > 0 && this.#kept.reuses < MAX_REUSES) {
      this.rewind();
    } else {
      this.#kept = undefined;
      this.#shadow.discard();
    }
  }

  #read(): Pick<State, "layout" | "catalog"> {
    return { layout: readLayout(this.#shadow), catalog: readCatalog(this.#shadow) };
  }

  /** An opening follows its object through a rename and ends with a drop. The catalog is read only if needed. */
  #after(state: State, file: Migration, isLast: boolean): State {
    const declares = file.openings.size > 0;
    const layout = isLast || declares || state.openings.size > 0 ? readLayout(this.#shadow) : state.layout;
    const catalog = isLast || declares ? readCatalog(this.#shadow) : state.catalog;
    const renames = renamesBetween(state.layout, layout);
    const kept = [...state.openings]
      .map(([name, list]) => [renames.get(name) ?? name, list] as const)
      .filter(([name]) => layout.names.has(name) || !state.layout.names.has(name));
    const files = [...state.files, file];
    return withDeclared({ ...state, files, layout, catalog, openings: new Map(kept) }, file.openings);
  }
}

/** `POSTS` means `posts`, as in SQL, unless an object has exactly that name. `posts.plan` is a column in `public`. */
export function spelledAsInCatalog(openings: Openings, { names }: Layout): Openings {
  const spell = (name: string): string =>
    [name, name.toLowerCase(), `public.${name}`, `public.${name.toLowerCase()}`].find((each) =>
      names.has(each),
    ) ?? name;
  return new Map([...openings].map(([name, list]) => [spell(name), list]));
}

export function withDeclared(state: State, openings: Openings): State {
  const declared = spelledAsInCatalog(openings, state.layout);
  return {
    ...state,
    openings: new Map([...state.openings, ...declared]),
    declaredOn: new Map([
      ...state.declaredOn,
      ...[...declared.keys()].map((name) => [name, state.catalog] as const),
    ]),
  };
}
