// An address that the source sends people to has a page, also if no step led there.
import type { PageFiles } from "./page-files.ts";

const NOT_FOUND = /not.?found|404|no.?match/i;

function fits(path: string[], pattern: string[]): boolean {
  const [[segment, ...rest], [part, ...others]] = [path, pattern];
  if (part === "*" || segment?.includes("*")) {
    // A part that varies may be several segments, or none.
    return part === "*" || /^[:$]/.test(part ?? "") || (part ?? "").startsWith(segment?.split("*")[0] ?? "");
  }
  if (part?.endsWith("?") && fits(path, others)) {
    return true;
  }
  return part === undefined || segment === undefined
    ? part === segment
    : (/^[:$]/.test(part) || part.replace(/\?$/, "") === segment) && fits(rest, others);
}

const segmentsOf = (path: string): string[] => path.toLowerCase().split("/").filter(Boolean);

/** Tells the paths that end on the app's not-found page. A catch-all route of another kind may have a page for any. */
export function leadsNowhere(routes: string[], pages: PageFiles[]): (path: string) => boolean {
  const isCatchAll = (pattern: string) => /^\/?\*$/.test(pattern);
  const catchAlls = pages.filter(({ path }) => isCatchAll(path));
  const isKnown =
    catchAlls.length > 0 && catchAlls.every(({ files }) => files.some((file) => NOT_FOUND.test(file)));
  const patterns = routes.filter((route) => !isCatchAll(route)).map(segmentsOf);
  // A name with a dot is a file's.
  return (path) => isKnown && !path.includes(".") && !patterns.some((one) => fits(segmentsOf(path), one));
}
