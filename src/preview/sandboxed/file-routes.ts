import type { Recipe } from "../../projects/templates.ts";

/** The files that are pages, and their routes. A `[name]` is a parameter, and a `[[name]]` an optional one. */
export function fileRoutes(
  { pages, silentFolders }: Recipe["routes"],
  paths: Iterable<string>,
): Map<string, string> {
  const patterns = pages.map((pattern) => new RegExp(pattern));
  const routes = new Map<string, string>();
  for (const path of paths) {
    const match = patterns.map((pattern) => pattern.exec(path)).find(Boolean);
    if (match) {
      const segments = (match.groups?.route ?? "")
        .split("/")
        .filter((name) => name && !(silentFolders && new RegExp(silentFolders).test(name)))
        .map((name) =>
          name.includes("[") ? `:parameter${/^\[(\[|\.\.\.).*\]\]$/.test(name) ? "?" : ""}` : name,
        );
      routes.set(path, `/${segments.join("/")}`);
    }
  }
  return routes;
}
