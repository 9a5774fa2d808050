import { readFileSync } from "node:fs";

/** A model-written app, sound and with one fault each, by id. */
export const pantry = new Map(
  readFileSync(new URL("./pantry-cases.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .map((one) => [one.id, one]),
);
