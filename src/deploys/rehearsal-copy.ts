import { keysOf } from "../backend/api/keys.ts";
import type { Databases } from "../backend/databases.ts";
import { localMigrator } from "../backend/embedded/local-database.ts";
import type { Values } from "../backend/owner/variables.ts";
import { undoable } from "../backend/scratch/saved-rows.ts";
import { type ScratchBackend, scratchBackend } from "../backend/scratch/scratch-backend.ts";
import type { Copy } from "../backend/sql/engine.ts";
import type { Tree } from "../projects/tree.ts";

type Parts = Pick<Databases, "copies" | "files" | "functions">;

/** A copy of live that checks can lease. It is made when one first calls it, so an app with no data costs none. */
export class RehearsalCopy {
  readonly #make: () => Promise<Copy>;
  readonly #lease: (tree: Tree) => ScratchBackend;
  #copy: Promise<Copy> | undefined;
  #ready: Promise<{ copy: Copy; undo(): Promise<void> }> | undefined;

  constructor(
    projectId: string,
    values: Values,
    make: () => Promise<Copy>,
    { copies, files, functions }: Parts,
  ) {
    // Nothing that it signs is good anywhere else.
    const keys = keysOf(crypto.randomUUID(), projectId, { isScratch: true });
    this.#make = make;
    this.#lease = (tree) =>
      scratchBackend({
        ...{ keys, tree, values, functions, dir: copies.dir, files: files.of(projectId) },
        database: {
          migrator: localMigrator,
          use: async (login, work) => (await this.#leased()).copy.database.use(login, work),
        },
        reset: async () => this.#ready?.then(({ undo }) => undo()),
        release() {},
      });
  }

  /** To change it before any check has. */
  open(): Promise<Copy> {
    this.#copy ??= this.#make();
    return this.#copy;
  }

  readonly lease = async (tree: Tree): Promise<ScratchBackend> => this.#lease(tree);

  /** Rejects if a check needed it and it could not be made. */
  async checkMade(): Promise<void> {
    await this.#ready;
  }

  async remove(): Promise<void> {
    await (await this.#copy?.catch(() => undefined))?.remove();
  }

  #leased(): Promise<{ copy: Copy; undo(): Promise<void> }> {
    this.#ready ??= this.open().then(async (copy) => ({ copy, undo: await undoable(copy.database) }));
    return this.#ready;
  }
}
