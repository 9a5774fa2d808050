import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { undefinedIfMissing } from "../platform/errors.ts";
import type { Fence } from "../platform/store/database.ts";
import type { Turns } from "../platform/store/turns.ts";
import { type CheckoutCache, gitIn, MAIN, type Refs, Repository, refsIn } from "./repository.ts";
import type { RepositoryRecord, RepositoryState } from "./repository-record.ts";

const MAX_PACKS = 24;
const PARALLEL_DOWNLOADS = 4;
const PACK_DIR = "objects/pack";
// Whatever is pushed must end up as a pack, and git must not repack by itself.
const CONFIG = "[core]\nbare = true\n[receive]\nunpackLimit = 1\nautogc = false\n";

function packedRefs(refs: Refs): string {
  return Object.entries(refs)
    .map(([ref, id]) => `${id} ${ref}\n`)
    .join("");
}

async function makeEmpty(dir: string): Promise<void> {
  await Promise.all(
    [PACK_DIR, "objects/info", "refs"].map((path) => mkdir(join(dir, path), { recursive: true })),
  );
  await writeFile(join(dir, "config"), CONFIG);
  await writeFile(join(dir, "HEAD"), `ref: ${MAIN}\n`);
}

/**
 * A repository whose truth is in the shared store. `dir` is a copy, made when git needs it. A change
 * is made beside the copy, and counts once its packs are in the bucket and the row has moved.
 */
export class SharedRepository extends Repository {
  readonly #record: RepositoryRecord;
  readonly #refreshes: Turns;

  constructor(dir: string, checkouts: CheckoutCache, record: RepositoryRecord, refreshes: Turns) {
    super(dir, checkouts);
    this.#record = record;
    this.#refreshes = refreshes;
  }

  override async create(): Promise<void> {}

  override async clearStaleLocks(): Promise<void> {}

  override async readRef(ref: string): Promise<string | null> {
    return (await this.refs())[ref] ?? null;
  }

  override async refs(): Promise<Refs> {
    return (await this.#record.state()).refs;
  }

  override async refresh(): Promise<void> {
    await this.#copy();
  }

  override async change<Result>(work: (dir: string) => Promise<Result>, fence?: Fence): Promise<Result> {
    const seen = await this.#copy();
    const dir = join(this.dir, `change-${randomUUID()}`);
    try {
      await makeEmpty(dir);
      await writeFile(join(dir, "objects/info/alternates"), "../../objects\n");
      await writeFile(join(dir, "packed-refs"), packedRefs(seen.refs));
      const result = await work(dir);
      const refs = await refsIn(dir);
      if (!isDeepStrictEqual(refs, seen.refs)) {
        const names = (await readdir(join(dir, PACK_DIR))).filter((name) => name.endsWith(".pack"));
        const packs = await Promise.all(names.map((name) => readFile(join(dir, PACK_DIR, name))));
        await this.#record.save({ seen, refs, packs }, fence);
      }
      return result;
    } finally {
      await rm(dir, { recursive: true, force: true });
    }
  }

  override async prune(): Promise<void> {
    const seen = await this.#copy();
    const pack = await this.packOf(seen.refs);
    await this.#record.save({ seen, refs: seen.refs, packs: [pack], replacesPacks: true });
  }

  protected override async mergePacks(): Promise<void> {
    if ((await this.#record.state()).packs.length > MAX_PACKS) {
      await this.prune();
    }
  }

  #copy(): Promise<RepositoryState> {
    return this.#refreshes.take(this.dir, async () => {
      let state = await this.#record.state();
      while (!(await this.#copyPacks(state.packs))) {
        // Another node has merged the packs since the row was read.
        const newer = await this.#record.state();
        if (isDeepStrictEqual(newer.packs, state.packs)) {
          throw new Error(`The bucket lacks a pack of ${this.dir}. Restore it from a backup.`);
        }
        state = newer;
      }
      await this.#copyRefs(state.refs);
      await this.#dropPacksBut(state.packs);
      // The collector goes by this.
      await utimes(this.dir, new Date(), new Date());
      return state;
    });
  }

  async #copyPacks(packs: string[]): Promise<boolean> {
    const present = await readdir(join(this.dir, PACK_DIR)).catch(undefinedIfMissing);
    if (!present) {
      await makeEmpty(this.dir);
    }
    const missing = packs.filter((name) => !present?.includes(`pack-${name}.idx`));
    const found = await pLimit(PARALLEL_DOWNLOADS).map(missing, async (name) => {
      const bytes = await this.#record.pack(name);
      const stem = join(this.dir, PACK_DIR, `pack-${name}`);
      if (bytes) {
        await writeFile(`${stem}.pack`, bytes);
        // This checks the pack too. git sees it once its index has the right name.
        await gitIn(this.dir, ["index-pack", "-o", `${stem}.partial`, `${stem}.pack`], {
          config: { "pack.writeReverseIndex": "false" },
        });
        await rename(`${stem}.partial`, `${stem}.idx`);
      }
      return bytes;
    });
    return found.every(Boolean);
  }

  async #copyRefs(refs: Refs): Promise<void> {
    const file = join(this.dir, "packed-refs");
    if ((await readFile(file, "utf8").catch(undefinedIfMissing)) !== packedRefs(refs)) {
      await writeFile(`${file}.partial`, packedRefs(refs));
      await rename(`${file}.partial`, file);
    }
  }

  async #dropPacksBut(packs: string[]): Promise<void> {
    const names = await readdir(join(this.dir, PACK_DIR));
    for (const name of names.filter((file) => !packs.includes(file.replace(/^pack-|\.\w+$/g, "")))) {
      await rm(join(this.dir, PACK_DIR, name), { force: true });
    }
  }
}
