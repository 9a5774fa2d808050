import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import type { Sandbox } from "../../platform/sandbox/sandbox.ts";
import { untilAborted } from "../../platform/until-aborted.ts";
import type { App } from "../app.ts";
import {
  type Build,
  type Builder,
  type BuildMode,
  buildFailure,
  type ProductionOptions,
  type SourceFault,
} from "../builder.ts";
import { cacheKey } from "../cache/entries.ts";
import { checkNotRefused, type Install, type Installs } from "../packages/installs.ts";
import { ownersVariables, publicEnv } from "../public-env.ts";
import { AppRunner } from "../sandboxed/app-runner.ts";
import type { Outliners } from "../sandboxed/outliners.ts";
import { BACKEND_PATH } from "../serve.ts";
import type { ViteBuilder } from "../vite/vite-builder.ts";
import { judgedByBuild } from "./judged-by-build.ts";
import { filledIn, STAND_INS, StaticSite } from "./static-site.ts";
import { type ViteJob, type ViteResult, WarmVite } from "./warm-vite.ts";
import { WarmVites } from "./warm-vites.ts";

const READ_ONCE = /^[^/]+\.([cm]?[jt]s|json)$|^\.(postcss|babel|browserslist)rc/;
const ONLY_ITS_PLUGIN_KNOWS = /^Cannot find module '([^']+\.(vue|svelte)|virtual:[^']+)'/;

type Parts = {
  sandbox: Sandbox;
  installs: Installs;
  outliners: Outliners;
  typeChecker: Pick<ViteBuilder, "checkTypes" | "warmTypes">;
  idleMs: number;
};

/** Builds single-page apps with their own Vite, PostCSS and plugins, in the sandbox. */
export class OwnViteBuilder implements Builder {
  readonly #parts: Parts;
  readonly #runner: AppRunner;
  readonly #warm: WarmVites;
  readonly #inTurn = pLimit(Math.max(2, Math.min(8, availableParallelism())));

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#runner = new AppRunner(parts.sandbox);
    this.#warm = new WarmVites(parts.idleMs);
  }

  async prepare(): Promise<void> {}

  async warm(): Promise<void> {}

  /** The first build bundles the packages, and later ones only the app. */
  keepWarm(app: App): Promise<void> {
    return this.#parts.installs.use(app, undefined, async (install) => {
      await this.#parts.outliners.warm(app, install);
      const building = this.#inTurn(async () => {
        const { vite, isNew } = await this.#take(app, install);
        await (isNew && vite.build(await this.#job(app)));
      });
      await Promise.all([building, this.#parts.typeChecker.warmTypes(app)]);
    });
  }

  preparePackages(app: App, signal: AbortSignal, names?: string[]): Promise<void> {
    return this.#parts.installs.use(app, signal, async (install) => checkNotRefused(install, names));
  }

  variant(app: App, mode: BuildMode): string {
    return `${app.projectId} ${mode} ${cacheKey(ownersVariables(app))}`;
  }

  build(app: App, mode: BuildMode, signal: AbortSignal): Promise<Build> {
    return this.#parts.installs.use(app, signal, async (install) => {
      const read = await this.#parts.outliners.read(app, install, signal);
      if (read.isTooDeep) {
        return { ...read, entries: install.dirs };
      }
      const job = await this.#job(app, signal);
      const { files, faults, isProvisional } = await (mode === "development"
        ? this.#buildOnce(app, install, { ...job, env: { ...job.env, NODE_ENV: mode } }, signal)
        : this.#buildWarm(app, install, job, signal));
      const site = files && new StaticSite(files, app);
      return { ...judgedByBuild(read, faults), site, isProvisional, entries: [] };
    });
  }

  async checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]> {
    const faults = app.tree.files.has("tsconfig.json")
      ? await this.#parts.typeChecker.checkTypes(app, signal)
      : [];
    return faults.filter(({ message }) => !ONLY_ITS_PLUGIN_KNOWS.test(message));
  }

  buildStatic(app: App, { env, signal }: ProductionOptions): Promise<Map<string, Buffer>> {
    return this.#parts.installs.use(app, signal, async (install) => {
      const variables = { ...ownersVariables(app), ...publicEnv(app.template, { ...STAND_INS, ...env }) };
      const job = { tree: app.tree, env: variables, isFinal: true };
      const { files, faults } = await this.#buildOnce(app, install, job, signal);
      if (!files) {
        throw buildFailure(faults);
      }
      const filling = { url: BACKEND_PATH, anonKey: "no-backend" };
      const filled = [...files].map(
        async ([path, { bytes }]) => [path, await filledIn(path, bytes, filling)] as const,
      );
      return new Map(await Promise.all(filled));
    });
  }

  async close(): Promise<void> {
    await this.#warm.close();
    await this.#runner.close();
  }

  async #job(app: App, signal?: AbortSignal): Promise<ViteJob> {
    const env = { ...ownersVariables(app), ...publicEnv(app.template, STAND_INS) };
    return { tree: await this.#parts.outliners.marked(app, signal), env };
  }

  #take(app: App, install: Install): ReturnType<WarmVites["take"]> {
    const configs = [...app.tree.files.keys()].filter((path) => READ_ONCE.test(path));
    const setUp = cacheKey(
      install.dirs,
      configs.map((path) => [path, app.tree.text(path)]),
    );
    return this.#warm.take(app.projectId, setUp, () => WarmVite.start(this.#runner, install, app));
  }

  #buildWarm(app: App, install: Install, job: ViteJob, signal: AbortSignal): Promise<ViteResult> {
    const building = this.#inTurn(async () => (await this.#take(app, install)).vite.build(job, signal));
    return untilAborted(building, signal);
  }

  #buildOnce(app: App, install: Install, job: ViteJob, signal: AbortSignal): Promise<ViteResult> {
    return this.#inTurn(async () => {
      const vite = await WarmVite.start(this.#runner, install, app);
      return untilAborted(vite.build(job, signal), signal).finally(() => vite.stop());
    });
  }
}
