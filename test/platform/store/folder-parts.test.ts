import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyPart, partsOf } from "../../../src/platform/store/folder-parts.ts";
import { scratchDir } from "../../support/folders.ts";

function contentsOf(dir) {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [relative(dir, path), entry.isFile() ? readFileSync(path).toString("base64") : null];
  });
  return Object.fromEntries(entries);
}

async function copy(from, to) {
  const parts = await Array.fromAsync(partsOf(from));
  for (const part of parts) {
    await applyPart(to, part);
  }
  return parts;
}

const change = fc.record({
  path: fc.constantFrom("a", "a/b", "a/b/é", "c"),
  content: fc.oneof(
    fc.constantFrom("remove", "folder"),
    fc.tuple(fc.constantFrom(0, 1, 32_768, 32_769, 100_000), fc.constantFrom(0, 1), fc.nat(100_000)),
  ),
});

function make(dir, { path, content }) {
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
    if (typeof contentsOf(dir)[parent] === "string") {
      rmSync(join(dir, parent));
    }
  }
  mkdirSync(join(dir, dirname(path)), { recursive: true });
  if (typeof content === "string" || contentsOf(dir)[path] === null) {
    rmSync(join(dir, path), { recursive: true, force: true });
  }
  if (content === "folder") {
    mkdirSync(join(dir, path));
  } else if (content !== "remove") {
    const [size, fill, mark] = content;
    writeFileSync(
      join(dir, path),
      Buffer.alloc(size, fill).fill(7, Math.min(mark, size), Math.min(mark + 1, size)),
    );
  }
}

test("the parts of any folder rebuild it", async () => {
  const property = fc.asyncProperty(fc.array(change, { maxLength: 8 }), async (changes) => {
    const [from, to] = [scratchDir(), scratchDir()];
    for (const one of changes) {
      make(from, one);
    }
    await copy(from, to);
    expect(contentsOf(to)).toEqual(contentsOf(from));
  });
  await fc.assert(property, { seed: 8, numRuns: 60 });
});

test("a large file spans parts", async () => {
  const [from, to] = [scratchDir(), scratchDir()];
  const bytes = Buffer.alloc(10 * 2 ** 20, "some text that repeats");
  writeFileSync(join(from, "large"), bytes);
  expect(await copy(from, to)).toHaveLength(3);
  expect(readFileSync(join(to, "large")).equals(bytes)).toBe(true);
});

test("a part of format 1, as buckets and backups hold it, still applies", async () => {
  const steps =
    '[{"folder":"a"},{"file":"a/b","size":4,"ranges":[[0,1],[2,2]]},{"folder":"c"},{"remove":"c"}]';
  const dir = scratchDir();
  await applyPart(dir, gzipSync(`{"format":1,"steps":${steps}}\nxyz`));
  expect(contentsOf(dir)).toEqual({ a: null, "a/b": btoa("x\0yz") });
});

test.each(["../outside", "/absolute", "a/../../b", ""])("a part can't name %j", async (path) => {
  const part = gzipSync(`${JSON.stringify({ format: 1, steps: [{ folder: path }] })}\n`);
  await expect(applyPart(join(scratchDir(), "inner"), part)).rejects.toThrow();
});

test("a part that is damaged or cut off is refused", async () => {
  const from = scratchDir();
  writeFileSync(join(from, "a"), randomBytes(300_000));
  const [part] = await Array.fromAsync(partsOf(from));
  const flipped = Buffer.from(part);
  flipped[200_000] ^= 1;
  for (const damaged of [flipped, part.subarray(0, 200_000)]) {
    await expect(applyPart(scratchDir(), damaged)).rejects.toThrow();
  }
});
