import { serveJobs } from "../../platform/processes/jobs.ts";
import type { Recipe } from "../../projects/templates.ts";
import type { Findings } from "../builder.ts";
import { cssFault } from "../css-syntax.ts";
import { markSources } from "../own-tools/source-marks.ts";
import type { Install } from "../packages/installs.ts";
import { outlineSources } from "../vite/outline.ts";
import { readPage } from "../vite/page.ts";
import { Sources } from "../vite/sources.ts";
import { fileRoutes } from "./file-routes.ts";

export type OutlineJob = { files: Map<string, Uint8Array>; install: Install; recipe: Recipe };

/** Reads the import graph as it does for Vite. Nothing of the app runs here. */
async function outline({ files, install, recipe }: OutlineJob): Promise<Findings> {
  const routes = fileRoutes(recipe.routes, files.keys());
  const sources = new Sources(files, install, recipe.imports);
  const stylesheets = [...files.keys()].filter((path) => /^src\/.*\.css$/.test(path));
  const read = outlineSources(sources, [...routes.keys(), ...readPage(sources).entries]);
  const paths = recipe.routes.pages.length > 0 ? [...routes.values()] : read.routes;
  return {
    outline: { importFaults: read.importFaults, symbols: read.symbols, routes: paths },
    faults: [
      ...read.syntaxFaults,
      ...stylesheets.flatMap((path) => cssFault(path, sources.text(path) ?? "") ?? []),
    ],
    isTooDeep: read.isTooDeep,
  };
}

const jobs = { outline, markSources };
export type OutlinerJobs = typeof jobs;
serveJobs(jobs);
