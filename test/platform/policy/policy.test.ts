// @tags quick
import { expect, test } from "vitest";
import { packagePath } from "../../../src/platform/package-info.ts";
import { packageFault } from "../../../src/platform/policy/package-policy.ts";
import { loadPolicy } from "../../../src/platform/policy/policy.ts";
import { resolveProfiles } from "../../../src/runs/tools/catalog.ts";
import { policy } from "../../support/policy.ts";
import { policyDir } from "../../support/service.ts";

const overriddenBy = (files) => loadPolicy(packagePath("policies"), policyDir(files));

test("an override replaces only the keys that it has, and may be saved with a BOM and CRLF", async () => {
  const { caps } = await overriddenBy({ "caps.json": '\uFEFF{\r\n"edit": {"turns": 5, "seconds": 9}\r\n}' });
  expect(caps).toMatchObject({ edit: { turns: 5, seconds: 9 }, scaffold: { turns: 40, seconds: 480 } });
});

test.each([
  [{ "caps.json": "{" }, /caps\.json must hold one JSON object/],
  [{ "caps.json": { edit: { turns: -1, seconds: 1 } } }, /caps\.json is invalid.*edit\.turns/s],
  [{ "caps.json": { turns: 3 } }, /Unrecognized key/],
  [{ "packages.json": { allow: ["("] } }, /Invalid regular expression/],
  [{ "cap.json": {} }, /cap\.json is not a policy file/],
])("a faulty override is refused with its cause: %j", async (files, message) => {
  await expect(overriddenBy(files)).rejects.toThrow(message);
});

test("a profile can't list a tool that doesn't exist", () => {
  expect(() =>
    resolveProfiles({ roles: {}, profiles: { mine: { tools: ["Teleport"], approvals: {} } } }),
  ).toThrow(/"mine".*"Teleport"/);
});

test.each([
  "zustand@5",
  "@radix-ui/react-dialog@latest",
  "a@npm:b",
  "https://example.invalid/a.tgz",
  "github:a/b",
  "a/b",
  "../a",
  "file:.",
  "a.tgz",
  "--global",
  "zustand\n",
  "Zustand",
  "",
])("%j is no package name", (name) => {
  expect(packageFault(name, { allow: [/.*/], deny: [] })).toMatch(/not a plain package name/);
});

test("list patterns match whole names, and deny wins", () => {
  expect(packageFault("@radix-ui/react-dialog", policy.packages)).toBeUndefined();
  expect(packageFault("zustand-helper", policy.packages)).toMatch(/allow list/);
  expect(packageFault("@supabase/cli", policy.packages)).toMatch(/deny list/);
});
