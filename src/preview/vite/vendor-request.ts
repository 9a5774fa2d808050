import { resolve } from "node:path";
import type { BuildMode } from "../builder.ts";
import { cacheKey } from "../cache/entries.ts";
import type { Install } from "../packages/installs.ts";

/** Raise it when what a vendor folder holds changes. */
const FORMAT = 1;

export type VendorRequest = { vendorDir: string; install: Install; specifiers: string[]; mode: BuildMode };

export function vendorFolder({ vendorDir, install, specifiers, mode }: VendorRequest): string {
  return resolve(
    vendorDir,
    cacheKey(FORMAT, install.dirs, install.edition, [...new Set(specifiers)].sort(), mode),
  );
}
