import type { Checks } from "../backend/checks.ts";
import type { ScratchBackends } from "../backend/scratch/scratch-backends.ts";
import { AppBrowser } from "../browser/app-browser.ts";
import type { Look, LookRequest } from "../browser/play.ts";
import type { App } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import { IDLE_MS, type Previews } from "../preview/previews.ts";
import { type AppFor, projectApp } from "../preview/project-app.ts";
import type { Project } from "../projects/projects.ts";
import type { Template } from "../projects/templates.ts";
import type { Tree } from "../projects/tree.ts";
import type { AppRole } from "../rls/index.ts";
import type { AppMap } from "./map/app-map.ts";
import type { CommitChecks } from "./map/commit-checks.ts";
import { IdleWork } from "./map/idle-work.ts";
import { type RehearsalOptions, rehearse, type Tried } from "./rehearse.ts";
import type { GateReport } from "./report.ts";
import { type GateOptions, runGates } from "./run-gates.ts";
import { hasMigrations, usesAccounts } from "./world/app-source.ts";
import { inWorld, type WorldParts } from "./world/check-world.ts";

type Parts = {
  previews: Previews;
  scratch: Pick<ScratchBackends, "lease" | "warm" | "historyOf">;
  checks: Checks;
  /** Gives the owner's variables to the tools that are warmed. */
  appFor?: AppFor;
  browserPath?: string;
  idleMs?: number;
};

/** An owner often asks for a change just after an import, and that check goes first. */
const QUIET_MS = 15_000;

/** Starting a server only to warm the browser would cost more than it saves. */
const BLANK_SITE: Site = {
  fetch: async () =>
    new Response("<!doctype html><p>Ready</p>", { headers: { "content-type": "text/html" } }),
  mapStack: async (stack) => ({ stack }),
  bytes: 0,
};

/** Everything that opens an app does so here, with a browser and a scratch backend of its own. */
export class Checker {
  readonly #parts: Parts;
  readonly #browser: AppBrowser;
  readonly #idle = new IdleWork(QUIET_MS);

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#browser = new AppBrowser({ browserPath: parts.browserPath, idleMs: parts.idleMs ?? IDLE_MS });
  }

  verify(project: Project, tree: Tree, { base, ...options }: GateOptions): Promise<GateReport> {
    const head = base && projectApp(project, base).tree;
    const all = { ...this.#worldParts(project), ...options, base: head };
    return this.#idle.givingWayTo(() => runGates(projectApp(project, tree), all));
  }

  /** Uses the whole app once, so that its first edit has a map to start from. No check waits for that. */
  mapWhenIdle(project: Project, commit: string, maps: CommitChecks): void {
    this.#idle.add(async (signal) => {
      if (this.#browser.available && !(await maps.mapOf(project.id))) {
        const app = projectApp(project, await project.repository.tree(commit));
        const { map } = await runGates(app, { ...this.#worldParts(project), signal });
        await (map && maps.keepMap(project.id, commit, map));
      }
    });
  }

  /** Takes the steps, and gives what the page then shows. */
  look(project: Project, tree: Tree, request: LookRequest, signal?: AbortSignal): Promise<Look> {
    const parts = { ...this.#worldParts(project), signal };
    const open = () =>
      inWorld(projectApp(project, tree), parts, async ({ session, traffic }) => {
        const look = await session.look(request);
        const logs = traffic.logs.map(({ source, level, message }) => ({
          level,
          text: `(${source}) ${message}`,
        }));
        return { ...look, logs: [...look.logs, ...logs] };
      });
    return this.#idle.givingWayTo(open);
  }

  /** The roles that the use gate goes round as. The map of a checked tree has them already. */
  async roles(project: Project, tree: Tree, earlier?: AppMap): Promise<AppRole[]> {
    const app = projectApp(project, tree);
    if (earlier?.roles && earlier.treeId === app.tree.id) {
      return earlier.roles;
    }
    return hasMigrations(app.tree) || usesAccounts(app.tree)
      ? inWorld(app, { ...this.#worldParts(project), earlier }, ({ population }) => population.roles())
      : [];
  }

  /** Tries a build that is about to go live, or that is live, on the backend that `lease` gives. */
  rehearse(project: Project, tree: Tree, options: RehearsalOptions): Promise<Tried> {
    return this.#idle.givingWayTo(() =>
      rehearse(projectApp(project, tree), { ...this.#worldParts(project), ...options }),
    );
  }

  /** Starts what the gates need, and keeps it up until the signal aborts, however idle. */
  keepWarm(project: Project, tree: () => Tree, until: AbortSignal): void {
    const wake = () => {
      // Whatever fails here fails again, and is reported, when the gates need it.
      this.#warm(project, tree()).catch(() => {});
      this.#parts.scratch.warm(project, tree());
    };
    if (!until.aborted) {
      wake();
      const timer = setInterval(wake, (this.#parts.idleMs ?? IDLE_MS) / 2).unref();
      until.addEventListener("abort", () => clearInterval(timer), { once: true });
    }
  }

  async warmed(template: Template): Promise<void> {
    const { previews } = this.#parts;
    const app: App = { projectId: "", template, tree: template.tree };
    const site = async () =>
      template.sandbox ? BLANK_SITE : previews.withSite(app, {}, async (built) => built);
    await previews.prepare(template);
    await Promise.all([previews.warm(template), this.#browser.available && this.#browser.warm(app, site)]);
  }

  async close(): Promise<void> {
    await this.#idle.close();
    await this.#browser.close();
  }

  async #warm(project: Project, tree: Tree): Promise<void> {
    const { previews, appFor = async () => projectApp(project, tree) } = this.#parts;
    const app = await appFor(project, tree);
    if (!(await previews.keepWarm(app))) {
      await this.warmed(project.template);
    } else if (this.#browser.available) {
      await this.#browser.warm({ ...app, backend: undefined }, async () => BLANK_SITE);
    }
  }

  #worldParts(project: Project): WorldParts {
    const { previews, scratch, checks } = this.#parts;
    return {
      previews,
      browser: this.#browser,
      lease: (tree, signal) => scratch.lease(project, tree, signal),
      describe: async (tree, signal) =>
        checks.of(project.accountId).describe(await scratch.historyOf(project, tree), signal),
    };
  }
}
