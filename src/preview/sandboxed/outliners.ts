import { extname } from "node:path";
import { ProcessPool } from "../../platform/processes/pool.ts";
import type { Tree } from "../../projects/tree.ts";
import { buildFiles } from "../build-files.ts";
import type { Findings } from "../builder.ts";
import type { Install } from "../packages/installs.ts";
import { readManifest } from "../packages/wanted.ts";
import { type Planned, recipeOf } from "../plan.ts";
import type { OutlineJob, OutlinerJobs } from "./outliner-process.ts";

const DEADLINE_MS = 60_000;

function outlineJob(app: Planned, install: Install): OutlineJob {
  return { files: buildFiles(app), install, recipe: recipeOf(app) };
}

/** Parses the source of apps that the sandbox builds, in child processes. */
export class Outliners {
  readonly #pool: ProcessPool<OutlinerJobs>;

  constructor(idleMs: number) {
    const entry = new URL(`./outliner-process${extname(import.meta.url)}`, import.meta.url);
    this.#pool = new ProcessPool({ entry, label: "import check", idleMs });
  }

  warm(app: Planned, install: Install): Promise<void> {
    return this.#pool.warm("outline", outlineJob(app, install), { deadlineMs: DEADLINE_MS });
  }

  read(app: Planned, install: Install, signal: AbortSignal): Promise<Findings> {
    return this.#pool.run("outline", outlineJob(app, install), { deadlineMs: DEADLINE_MS, signal });
  }

  /** The tree with each element's place noted in it. A server component's elements reach the browser only as HTML. */
  async marked(app: Planned, signal?: AbortSignal): Promise<Tree> {
    const isReact = "react" in readManifest(app.tree).dependencies && app.plan?.tools !== "next";
    const job = { files: buildFiles(app), marking: isReact ? "elements" : "attributes" } as const;
    return app.tree.with(await this.#pool.run("markSources", job, { deadlineMs: DEADLINE_MS, signal }));
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
