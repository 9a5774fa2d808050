import { randomUUID } from "node:crypto";
import { RequestError } from "../platform/errors.ts";
import { type Database, type Fence, persistently } from "../platform/store/database.ts";
import type { Store } from "../platform/store/store.ts";
import type { Refs } from "./repository.ts";

export const PACKS = "packs";

export type RepositoryState = { refs: Refs; packs: string[] };

export type RepositoryChange = {
  /** What the change was made from. */
  seen: RepositoryState;
  refs: Refs;
  packs: Buffer[];
  /** The new packs hold all that `seen` needs, and take the place of its packs. */
  replacesPacks?: boolean;
};

function changedMeanwhile(): RequestError {
  return new RequestError(
    409,
    "repository_changed",
    "The repository changed meanwhile. Fetch, and push again.",
  );
}

/** `now` with the change's moves, each of which holds only if that ref is still where it was seen. */
function withChange(now: RepositoryState, { seen, refs, replacesPacks }: RepositoryChange, added: string[]) {
  const moved = Object.keys({ ...seen.refs, ...refs }).filter((ref) => seen.refs[ref] !== refs[ref]);
  // git leaves out of a new pack what older ones hold, so none may be dropped beside another change.
  const isOnSamePacks = replacesPacks
    ? JSON.stringify(now) === JSON.stringify(seen)
    : seen.packs.every((pack) => now.packs.includes(pack));
  if (
    !isOnSamePacks ||
    moved.some((ref) => now.refs[ref] !== seen.refs[ref] && now.refs[ref] !== refs[ref])
  ) {
    throw changedMeanwhile();
  }
  const unmoved = Object.entries(now.refs).filter(([ref]) => !moved.includes(ref));
  return {
    refs: Object.fromEntries([...unmoved, ...Object.entries(refs).filter(([ref]) => moved.includes(ref))]),
    packs: replacesPacks ? added : [...now.packs, ...added],
  };
}

/** A shared repository as it is stored: packs in the bucket, and one row that names them and the refs. */
export class RepositoryRecord {
  readonly #store: Store;
  readonly #projectId: string;
  readonly #packPrefix: string;

  constructor(store: Store, projectId: string, packPrefix: string) {
    this.#store = store;
    this.#packPrefix = packPrefix;
    this.#projectId = projectId;
  }

  async state(): Promise<RepositoryState> {
    const row = await persistently(() => this.#select(this.#store.database).executeTakeFirst());
    return (row as RepositoryState | undefined) ?? { refs: {}, packs: [] };
  }

  pack(name: string): Promise<Buffer | undefined> {
    return this.#store.blobs.get(this.#keyOf(name));
  }

  /** All or nothing. The packs go up first, so the row never names one that the bucket lacks. */
  async save(change: RepositoryChange, fence?: Fence): Promise<void> {
    const { database, blobs } = this.#store;
    const added = await Promise.all(
      change.packs.map(async (bytes) => {
        const name = randomUUID();
        await blobs.put(this.#keyOf(name), bytes);
        return name;
      }),
    );
    await persistently(() =>
      database.transaction().execute((transaction) => this.#update(transaction, change, added, fence)),
    );
    if (change.replacesPacks) {
      await Promise.all(change.seen.packs.map((name) => blobs.remove(this.#keyOf(name))));
    }
  }

  async #update(
    transaction: Database,
    change: RepositoryChange,
    added: string[],
    fence?: Fence,
  ): Promise<void> {
    await fence?.(transaction);
    await transaction
      .insertInto("repositories")
      .values({ project_id: this.#projectId, refs: "{}", packs: "[]" })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const now = (await this.#select(transaction).forUpdate().executeTakeFirstOrThrow()) as RepositoryState;
    // An earlier try went through, and only its answer was lost.
    if (added.some((name) => now.packs.includes(name))) {
      return;
    }
    const { refs, packs } = withChange(now, change, added);
    await transaction
      .updateTable("repositories")
      .set({ refs: JSON.stringify(refs), packs: JSON.stringify(packs) })
      .where("project_id", "=", this.#projectId)
      .execute();
  }

  #select(database: Database) {
    return database
      .selectFrom("repositories")
      .select(["refs", "packs"])
      .where("project_id", "=", this.#projectId);
  }

  #keyOf(pack: string): string {
    return `${this.#packPrefix}/${pack}`;
  }
}
