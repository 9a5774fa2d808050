// What a check learned of one version of an app. The next check starts from it, and repeats only what a change reaches.
import { hash } from "node:crypto";
import type { Graph } from "../../browser/explore/graph.ts";
import type { Spans } from "../../browser/spans.ts";
import { VERSION } from "../../platform/package-info.ts";
import type { App } from "../../preview/app.ts";
import type { AppDescription, AppRole } from "../../rls/index.ts";
import { usesAccounts } from "../world/app-source.ts";

/** Another version of the service may try other things, so it makes its own map. */
const MADE_BY = `7 ${VERSION}`;
/** Stands among the files for the owner's public variables, which go into the build. */
const VARIABLES = "(variables)";

export type KeptFault = {
  identity: string;
  likeness?: string;
  message: string;
  route?: string;
  file?: string;
  keys?: string[];
};

/** A page as a visitor saw it. `code` is what ran. */
export type KeptPage = { path: string; route: string; code: Spans; hasAsked: boolean; isSound: boolean };

export type KeptJourney = { files: string[]; targets: string[]; routes: string[]; hasPassed: boolean };

export type AppMap = {
  madeBy: string;
  treeId: string;
  /** By path, a digest of each file. */
  digests: Record<string, string>;
  hasAccounts: boolean;
  pages: KeptPage[];
  journeys: Record<string, KeptJourney>;
  graph: Graph;
  routes: string[];
  /** What lies inside functions in each file that the browser loaded, what of that ran, and the ids of the calls that did. */
  ran: { functions: Spans; code: Spans; calls: string[] };
  /** By gate. */
  faults: Record<string, KeptFault[]>;
  description?: AppDescription;
  /** Those of the policies and of the code. */
  roles?: AppRole[];
};

type Explored = Pick<AppMap, "pages" | "graph" | "routes" | "ran" | "description" | "roles">;

export function digestsOf({ tree, backend }: App): AppMap["digests"] {
  const variables = Buffer.from(JSON.stringify(backend?.environment?.variables ?? {}));
  const files = [...tree.files, [VARIABLES, variables] as const];
  return Object.fromEntries(
    files.map(([path, bytes]) => [path, hash("sha1", bytes, "base64url").slice(0, 16)]),
  );
}

/** An app that gains or loses its sign-in has other people, so nothing carries over. */
export function fits(map: AppMap, { tree }: App): boolean {
  return map.madeBy === MADE_BY && map.hasAccounts === usesAccounts(tree);
}

/** Collects what the gates of one check learn. */
export class MapNotes {
  readonly #app: App;
  readonly #journeys = new Map<string, KeptJourney>();
  #explored: Explored | undefined;

  constructor(app: App) {
    this.#app = app;
  }

  get journeys(): KeptJourney[] {
    return [...this.#journeys.values()];
  }

  addJourney(file: string, journey: KeptJourney): void {
    this.#journeys.set(file, journey);
  }

  addExploration(explored: Explored): void {
    this.#explored = explored;
  }

  /** Nothing if the app wasn't used to the end. */
  finish(faults: AppMap["faults"]): AppMap | undefined {
    const { tree } = this.#app;
    return (
      this.#explored && {
        ...this.#explored,
        madeBy: MADE_BY,
        treeId: tree.id,
        digests: digestsOf(this.#app),
        hasAccounts: usesAccounts(tree),
        journeys: Object.fromEntries(this.#journeys),
        faults,
      }
    );
  }
}
