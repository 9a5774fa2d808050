import { readFileSync } from "node:fs";
import { zipSync } from "fflate";

export function zipOf(files, prefix = "") {
  const entries = Object.entries(files).map(([path, content]) => [
    prefix + path,
    Array.isArray(content) ? content : Buffer.from(content),
  ]);
  return zipSync(Object.fromEntries(entries));
}

/** Model-written projects that are shaped like real exports, by id. */
export const importCases = new Map(
  readFileSync(new URL("../transfer/import-cases.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .map((one) => [one.id, one]),
);
