import type { Site } from "../preview/builder.ts";
import type { PageLog } from "./observations.ts";

/** The log with its places as source files and lines. */
export async function mapLog(site: Site, log: PageLog): Promise<PageLog> {
  const logged = await site.mapStack(log.text);
  const thrown = log.stack === undefined ? undefined : await site.mapStack(log.stack);
  // An error passed to console.error says more by its own stack than by where it was logged.
  const { file, line } = logged.file ? logged : (thrown ?? logged);
  return { level: log.level, text: logged.stack, stack: thrown?.stack || undefined, file, line };
}

export function isShortened({ text }: PageLog): boolean {
  return text.includes("Minified React error");
}
