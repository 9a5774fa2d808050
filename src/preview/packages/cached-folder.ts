import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";

export function cacheKey(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);
}

/** Fills `dir` unless it exists. It appears whole or not at all, so processes can race and crash safely. */
export async function ensureFolder(dir: string, fill: (draft: string) => Promise<void>): Promise<void> {
  if (existsSync(dir)) {
    return;
  }
  await mkdir(dirname(dir), { recursive: true });
  const draft = await mkdtemp(`${dir}.draft-`);
  try {
    await fill(draft);
    await rename(draft, dir).catch((error: unknown) => {
      if (!existsSync(dir)) {
        throw error;
      }
    });
  } finally {
    await rm(draft, { recursive: true, force: true, maxRetries: 3 });
  }
}
