// @tags quick
import { expect, test } from "vitest";
import { Sources } from "../../../src/preview/vite/sources.ts";

function resolved(files, specifier) {
  const bytes = new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)]));
  return new Sources(bytes, { dirs: [], importable: [], refused: [] }).resolve(specifier, "src/App.tsx").path;
}

test("files of one name are tried in Vite's order", () => {
  const names = [
    "a",
    "a.mjs",
    "a.js",
    "a.mts",
    "a.ts",
    "a.jsx",
    "a.tsx",
    "a.json",
    "a/index.js",
    "a/index.ts",
  ];
  for (const [index, name] of names.entries()) {
    const files = Object.fromEntries(names.slice(index).map((other) => [`src/${other}`, ""]));
    expect(resolved(files, "./a")).toBe(`src/${name}`);
  }
});

test("an import of TypeScript's output finds its source", () => {
  expect(resolved({ "src/a.ts": "", "src/a.tsx": "", "src/a.js.js": "" }, "./a.js")).toBe("src/a.ts");
  expect(resolved({ "src/a.tsx": "" }, "./a.js")).toBe("src/a.tsx");
  expect(resolved({ "src/a.tsx": "" }, "./a.jsx")).toBe("src/a.tsx");
  expect(resolved({ "src/a.mts": "" }, "./a.mjs")).toBe("src/a.mts");
});

test("aliases are read from a tsconfig with a BOM, comments and trailing commas, and one that is nonsense gives none", () => {
  const tsconfig =
    '\uFEFF{\r\n// Aliases\r\n"compilerOptions": { /* * */ "paths": { "~/*": ["./lib/*",], }, }, }';
  expect(resolved({ "tsconfig.json": tsconfig, "lib/a.ts": "" }, "~/a")).toBe("lib/a.ts");
  for (const nonsense of ["", "null", "[".repeat(100_000), '{"compilerOptions": 1}']) {
    expect(resolved({ "tsconfig.json": nonsense, "src/a.ts": "" }, "@/a")).toBe("src/a.ts");
  }
});
