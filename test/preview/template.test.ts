import { basename, dirname } from "node:path";
import { expect, test } from "vitest";
import { usualWay } from "../../bench/usual-way.ts";
import { buildFiles } from "../../src/preview/build-files.ts";
import { KIT_DIR, loadTemplates } from "../../src/projects/templates.ts";
import { deepTest } from "../support/depth.ts";
import { sampleApp } from "../support/sample-app.ts";
import { template } from "./apps.ts";

// The test of an export builds it too.
deepTest("the template installs and builds by itself", async () => {
  await expect(usualWay(template.dir, sampleApp(8))).resolves.toBeTypeOf("number");
});

test("its lockfile names no registry", () => {
  expect(template.tree.text("package-lock.json")).not.toContain('"resolved"');
});

test("its notes name every component of the UI kit, and the Next template has the same ones", async () => {
  const next = (await loadTemplates(dirname(template.dir))).get("next");
  const parts = [...template.tree.files.keys()].filter((path) => path.startsWith(KIT_DIR));
  const components = parts.filter((path) => !/looks|menu-parts/.test(path));
  expect(components.length).toBeGreaterThan(40);
  for (const { agentNotes, tree } of [template, next]) {
    const named = agentNotes.join().match(/[\w-]+/g);
    expect(components.filter((path) => !named.includes(basename(path, ".tsx")))).toEqual([]);
    expect(parts.filter((path) => tree.text(path) !== template.tree.text(path))).toEqual([]);
  }
});

test("a part of the kit is built only if it is changed or named", () => {
  const built = (files) =>
    [...buildFiles({ template, tree: template.tree.with(files) })]
      .filter(([path, bytes]) => path.startsWith(KIT_DIR) && bytes.length > 0)
      .map(([path]) => basename(path));
  expect(built({ [`${KIT_DIR}table.tsx`]: "broken(" })).toEqual(["table.tsx"]);
  expect(built({ "src/A.tsx": "import { Calendar } from '@/components/ui/calendar'" })).toContain(
    "button.tsx",
  );
  expect(built({ "src/A.tsx": 'import.meta.glob("./**/*.tsx")' }).length).toBeGreaterThan(40);
});
