import { RequestError } from "../../platform/errors.ts";
import { FairSlots } from "../../platform/processes/fair-slots.ts";
import type { Project } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import type { SqlFile } from "../../rls/index.ts";
import type { Keys } from "../api/keys.ts";
import type { Copies } from "../embedded/copies.ts";
import { localMigrator } from "../embedded/local-database.ts";
import type { Functions } from "../functions/functions.ts";
import { MIGRATIONS, type MigrationFile, sqlFilesIn } from "../migration-files.ts";
import type { Values } from "../owner/variables.ts";
import { type ScratchBackend, scratchBackend } from "./scratch-backend.ts";
import { type Recipe, ScratchDatabase } from "./scratch-database.ts";

export const SEED = "supabase/seed.sql";

const LIMITS = { leases: 4, kept: 4, idleMs: 120_000 };

type Parts = {
  copies: Copies;
  functions: Functions;
  /** The public variables, and stand-ins for the secrets. */
  valuesOf(projectId: string): Promise<Values>;
  keysOf(projectId: string): Keys;
  historyOf(project: Project, files: MigrationFile[]): Promise<SqlFile[]>;
  limits?: typeof LIMITS;
};

/** The backends of checks. They share no slot or queue with the databases that visitors use. */
export class ScratchBackends {
  readonly #parts: Parts;
  readonly #limits: typeof LIMITS;
  readonly #slots: FairSlots;
  readonly #leased = new Set<ScratchDatabase>();
  /** Running for the next lease, least recently used first. */
  readonly #kept = new Map<ScratchDatabase, NodeJS.Timeout>();
  readonly #closing = new Set<Promise<void>>();
  #isClosed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#limits = parts.limits ?? LIMITS;
    this.#slots = new FairSlots(this.#limits.leases);
  }

  /** Waits its turn, fairly between accounts. No process starts until the backend is first used. */
  async lease(project: Project, tree: Tree, signal?: AbortSignal): Promise<ScratchBackend> {
    const recipe = await this.#recipeFor(project, tree);
    const values = await this.#parts.valuesOf(project.id);
    const free = await this.#slots.take(project.accountId ?? "", signal);
    let database: ScratchDatabase | undefined;
    let isReleased = false;
    return scratchBackend({
      tree,
      values,
      functions: this.#parts.functions,
      keys: this.#parts.keysOf(project.id),
      dir: this.#parts.copies.dir,
      database: {
        migrator: localMigrator,
        use: async (login, work) => {
          if (isReleased || this.#isClosed) {
            throw new RequestError(503, "check_ended", "The check that this database belongs to has ended.");
          }
          database ??= this.#take(project.id, recipe);
          this.#leased.add(database);
          return database.use(recipe, (ready) => ready.use(login, work));
        },
      },
      reset: async () => (isReleased ? undefined : database?.reset()),
      release: () => {
        if (database && !isReleased && this.#leased.delete(database)) {
          this.#keep(database);
        }
        isReleased = true;
        free();
      },
    });
  }

  /** Gets a database ready for this tree. An app with no SQL is unlikely to call one, and so starts none. */
  warm(project: Project, tree: Tree): void {
    const start = async () => {
      const recipe = await this.#recipeFor(project, tree);
      const isInUse = [...this.#leased].some(({ projectId }) => projectId === project.id);
      if (recipe.history.length > 0 && !isInUse && !this.#isClosed) {
        const database = this.#take(project.id, recipe);
        this.#keep(database);
        await database.use(recipe, async () => {});
      }
    };
    // A failure comes again, to the check that needs the database.
    start().catch(() => undefined);
  }

  /** The migrations that a check's database gets. */
  async historyOf(project: Project, tree: Tree): Promise<SqlFile[]> {
    return (await this.#recipeFor(project, tree)).history;
  }

  async remove(projectId: string): Promise<void> {
    await this.#closeWhere((database) => database.projectId === projectId);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#closeWhere(() => true);
  }

  async #recipeFor(project: Project, tree: Tree): Promise<Recipe> {
    const history = await this.#parts.historyOf(project, sqlFilesIn(tree, MIGRATIONS));
    return { history, seed: { name: SEED, sql: tree.text(SEED) ?? "" } };
  }

  /** A kept database with another history is left alone: after head's tree, the stage's is wanted again. */
  #take(projectId: string, recipe: Recipe): ScratchDatabase {
    const [kept] = [...this.#kept.keys()]
      .filter((database) => database.projectId === projectId && database.headStart(recipe) >= 0)
      .sort((a, b) => b.headStart(recipe) - a.headStart(recipe));
    if (kept) {
      this.#stopKeeping(kept);
      return kept;
    }
    return new ScratchDatabase(projectId, this.#parts.copies);
  }

  #keep(database: ScratchDatabase): void {
    this.#kept.set(database, setTimeout(() => this.#close(database), this.#limits.idleMs).unref());
    for (const oldest of [...this.#kept.keys()].slice(0, -this.#limits.kept)) {
      this.#close(oldest);
    }
  }

  #stopKeeping(database: ScratchDatabase): void {
    clearTimeout(this.#kept.get(database));
    this.#kept.delete(database);
  }

  #close(database: ScratchDatabase): void {
    this.#stopKeeping(database);
    this.#leased.delete(database);
    const closed = database
      .close()
      .catch(console.error)
      .finally(() => this.#closing.delete(closed));
    this.#closing.add(closed);
  }

  async #closeWhere(matches: (database: ScratchDatabase) => boolean): Promise<void> {
    for (const database of [...this.#leased, ...this.#kept.keys()].filter(matches)) {
      this.#close(database);
    }
    await Promise.all(this.#closing);
  }
}
