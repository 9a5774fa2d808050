import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { repoRoot } from "./support/folders.ts";

/** From the top. A part may import only from rows below its own. */
const LAYERS = [
  ["cli", "launch", "index.ts"],
  ["service.ts", "agent.ts"],
  ["assembly"],
  ["http"],
  ["upkeep"],
  ["runs", "transfer", "deploys"],
  ["agents", "tools"],
  ["gates", "shell", "supabase", "bridge"],
  ["preview", "outside", "stage"],
  ["projects", "accounts", "nodes"],
  ["policy", "store", "sandbox", "telemetry"],
  [
    "api",
    "settings.ts",
    "errors.ts",
    "package-info.ts",
    "until-aborted.ts",
    "read-limited.ts",
    "forward-request.ts",
    "is-same.ts",
    "basic-auth.ts",
  ],
  ["rls", "edge"],
];
const MAY_IMPORT_ONLY = { web: ["api"], sandbox: [], agents: ["api", "errors.ts"] };

const src = join(repoRoot, "src");
const partOf = (path) => path.split("/")[0];
const rowOf = (part) => LAYERS.findIndex((row) => row.includes(part));

const imports = readdirSync(src, { recursive: true })
  .filter((path) => /\.tsx?$/.test(path) && !path.startsWith("agents/demo/"))
  .flatMap((file) =>
    [...readFileSync(join(src, file), "utf8").matchAll(/(?:from |import\()"(\.\.?\/[^"]+\.[jt]sx?)"/g)].map(
      ([, target]) => ({
        file,
        target: join(dirname(file), target),
      }),
    ),
  )
  .filter(({ file, target }) => partOf(file) !== partOf(target));

test("imports point down the layers", () => {
  const wrong = imports.filter(({ file, target }) => {
    const [from, to] = [partOf(file), partOf(target)];
    return !(MAY_IMPORT_ONLY[from]?.includes(to) ?? (rowOf(from) >= 0 && rowOf(to) > rowOf(from)));
  });
  expect(imports.length).toBeGreaterThan(100);
  expect(wrong).toEqual([]);
});
