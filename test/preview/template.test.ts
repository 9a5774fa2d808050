import { expect, test } from "vitest";
import { usualWay } from "../../bench/usual-way.ts";
import { sampleApp } from "../support/sample-app.ts";
import { template } from "./apps.ts";

test("the template installs and builds by itself", async () => {
  await expect(usualWay(template.dir, sampleApp(8))).resolves.toBeTypeOf("number");
});

test("its lockfile names no registry", () => {
  expect(template.tree.text("package-lock.json")).not.toContain('"resolved"');
});

test("its notes name every part of the UI kit", () => {
  const kit = [...template.tree.files.keys()].filter((path) => path.startsWith("src/components/ui/"));
  const parts = kit.flatMap((path) =>
    [...template.tree.text(path).matchAll(/export function (\w+)/g)].map(([, name]) => name),
  );
  expect(parts).toContain("Button");
  expect(parts.filter((name) => !template.agentNotes.join().includes(name))).toEqual([]);
});
