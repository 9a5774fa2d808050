// @tags quick
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { repoRoot } from "./support/folders.ts";

/** For each folder, its parts from the top. A part imports only from rows below its own. `*` is the folder's loose files. */
const LAYERS = {
  "": [
    ["cli", "launch", "*"],
    ["server"],
    ["runs"],
    ["transfer", "deploys"],
    ["gates"],
    ["backend", "integrations", "models"],
    ["browser"],
    ["preview"],
    ["projects"],
    ["platform"],
    ["api"],
    ["rls", "edge"],
  ],
  server: [["*"], ["assembly"], ["http"], ["a2a", "upkeep"]],
  runs: [["queue"], ["life"], ["session"], ["briefing"], ["*"], ["record"], ["agents", "tools"]],
  integrations: [["bridge", "shell", "web", "images"], ["*"]],
  platform: [["accounts", "nodes", "processes"], ["policy", "store", "sandbox", "telemetry"], ["*"]],
};
const MAY_IMPORT_ONLY = {
  "web/": ["api/"],
  "platform/sandbox/": [],
  "runs/agents/": ["api/", "models/", "platform/errors.ts"],
};

const src = join(repoRoot, "src");

const imports = readdirSync(src, { recursive: true })
  .filter((path) => /\.tsx?$/.test(path) && !path.startsWith("runs/agents/demo/"))
  .flatMap((file) =>
    [...readFileSync(join(src, file), "utf8").matchAll(/(?:from |import\()"(\.\.?\/[^"]+\.[jt]sx?)"/g)].map(
      ([, target]) => ({ file, target: join(dirname(file), target) }),
    ),
  );

function partOf(path, folder) {
  const [first, ...rest] = path.slice(folder ? folder.length + 1 : 0).split("/");
  return rest.length > 0 ? first : "*";
}

function pointsDown({ file, target }) {
  const restricted = Object.keys(MAY_IMPORT_ONLY).find((folder) => file.startsWith(folder));
  if (restricted) {
    return [restricted, ...MAY_IMPORT_ONLY[restricted]].some((allowed) => target.startsWith(allowed));
  }
  return Object.entries(LAYERS)
    .filter(([folder]) => folder === "" || [file, target].every((path) => path.startsWith(`${folder}/`)))
    .every(([folder, rows]) => {
      const [from, to] = [partOf(file, folder), partOf(target, folder)];
      const rowOf = (part) => rows.findIndex((row) => row.includes(part));
      return from === to || (rowOf(from) >= 0 && rowOf(to) > rowOf(from));
    });
}

test("imports point down the layers", () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter((entry) => !pointsDown(entry))).toEqual([]);
});

test("the service's process doesn't load what only its children use", () => {
  const program = `import { registerHooks } from "node:module";
registerHooks({ resolve: (name, context, next) => (console.log(name), next(name, context)) });
await import("./server/service.ts");`;
  const args = ["--input-type=module", "-e", program];
  const loaded = execFileSync(process.execPath, args, { cwd: src, encoding: "utf8" }).split("\n");
  expect(loaded).toContain("simple-git");
  expect(loaded.filter((name) => /^(playwright-core|typescript|axe-core)$/.test(name))).toEqual([]);
});
