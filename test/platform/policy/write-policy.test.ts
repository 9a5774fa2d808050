// @tags quick
import { posix, win32 } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Refusal } from "../../../src/platform/errors.ts";
import { WritePolicy } from "../../../src/platform/policy/write-policy.ts";
import { writePolicy } from "../../support/policy.ts";

const policy = writePolicy();
const seeded = { seed: 20_240_229, numRuns: 3000 };

const PROTECTED = [
  "package.json",
  "src/deep/package.json",
  "package-lock.json",
  "pnpm-lock.yaml",
  "yarn.lock",
  "bun.lockb",
  ".npmrc",
  "tsconfig.json",
  "src/tsconfig.app.json",
  "vite.config.ts",
  "vite.config.mjs",
  "next.config.js",
  "svelte.config.js",
  "postcss.config.cjs",
  ".env",
  "src/.env.local",
  ".gitignore",
  ".git/hooks/pre-commit",
  ".github/workflows/ci.yml",
  ".gitlab-ci.yml",
  ".circleci/config.yml",
  "supabase/migrations/1_init.sql",
  "supabase",
  "node_modules/react/index.js",
  "src/lib/database.types.ts",
  "src/main.tsx",
  "index.html",
];

test.each(PROTECTED)("%s can't be written", (path) => {
  expect(() => policy.writablePath(path)).toThrow(Refusal);
});

test.each([
  "src/App.tsx",
  "src/index.css",
  "src/components/Café.tsx",
  "src/pages/[id]/(shop)/+page.ts",
  "src/environment.ts",
  "src/lib/git.ts",
  "src/components/dist/Chart.tsx",
  "src/console.ts",
  "public/日本語 image.svg",
  "README.md",
])("%s can be written", (path) => {
  expect(policy.writablePath(`./${path.normalize("NFD")}`)).toBe(path);
});

test("environment files can't be read, and other protected files can", () => {
  expect(() => policy.readablePath("src/.ENV.production")).toThrow(/can't be read/);
  expect(policy.readablePath("package.json")).toBe("package.json");
});

const fullWidth = (letter) =>
  /[!-~]/.test(letter) ? String.fromCodePoint(letter.codePointAt(0) + 0xfee0) : letter;
const atLetter = (change) => (path, at) =>
  path.replace(/./gsu, (letter, index) => (index === at % path.length ? change(letter) : letter));
const DISGUISES = [
  (path) => path.toUpperCase(),
  atLetter((letter) => letter.toUpperCase()),
  atLetter(fullWidth),
  atLetter((letter) => `${letter}\u200c`),
  (path) => path.replace("s", "ſ").replace("k", "\u212a"),
  (path) => path.replaceAll("/", "\\"),
  (path) => path.replaceAll("/", "//./"),
  (path) => path.replace("/", "./"),
  (path) => `./${path}`,
  (path) => `/${path}`,
  (path) => `src/../${path}`,
  (path) => ` ${path}`,
  ...[".", " ", "/", "/.", "/inside.ts", "\0.txt", "\n", "::$DATA"].map((ending) => (path) => path + ending),
];

test("no spelling of a protected path can be written", () => {
  const disguises = fc.array(fc.tuple(fc.constantFrom(...DISGUISES), fc.nat(60)), { maxLength: 4 });
  const targets = fc.constantFrom(...PROTECTED.filter((path) => path !== "supabase"));
  fc.assert(
    fc.property(targets, disguises, (path, steps) => {
      const spelled = steps.reduce((current, [disguise, at]) => disguise(current, at), path);
      expect(() => policy.writablePath(spelled)).toThrow(Refusal);
    }),
    seeded,
  );
});

test("whatever is accepted stays inside the project, on POSIX and on Windows", () => {
  const piece = fc.oneof(
    fc.constantFrom("..", ".", "/", "/", "\\", "src", "C:", "~", "‥", "．", "／", "%2e"),
    fc.string({ unit: "binary", maxLength: 3 }),
  );
  let accepted = 0;
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
      let path = "";
      try {
        path = policy.writablePath(pieces.join(""));
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
        return;
      }
      accepted += 1;
      expect(posix.resolve("/stage", path.normalize("NFKC"))).toMatch(/^\/stage\/./);
      expect(win32.resolve("C:\\stage", path)).toMatch(/^C:\\stage\\./);
      expect(policy.writablePath(path)).toBe(path);
    }),
    seeded,
  );
  expect(accepted).toBeGreaterThan(100);
});

test("a file that imports would find in place of a protected one is protected", () => {
  const guarded = new WritePolicy(policy.limits, ["src/lib/supabase.ts"]);
  const files = new Map(["src/lib/supabase.ts", "src/lib/database.types.ts"].map((path) => [path, ""]));
  for (const ending of [".js", ".mjs", ".mts", ".jsx", ".tsx", ".JS", ".json", ""]) {
    expect(() => guarded.checkNoClash(files, `src/lib/supabase${ending}`)).toThrow(
      "in place of the protected file",
    );
  }
  expect(guarded.shadowedBy(files, "src/lib/Database.types.js")).toBe("src/lib/database.types.ts");
  for (const path of ["src/lib/supabase/admin.ts", "src/lib/supabase.test.ts", "src/supabase.js"]) {
    expect(guarded.shadowedBy(files, path)).toBeUndefined();
  }
  // An imported app may have the .js alone.
  expect(guarded.shadowedBy(new Map([["src/lib/supabase.js", ""]]), "src/lib/supabase.js")).toBeUndefined();
});
