// @tags quick
import { afterAll, expect, test } from "vitest";
import { latestVersion } from "../../../src/runs/tools/npm-registry.ts";
import { startFakeRegistry } from "../../support/fake-registry.ts";
import { scratchDir } from "../../support/folders.ts";

const registry = await startFakeRegistry({ "@scope/real": "2.3.4", down: 503 });
afterAll(() => registry.close());

const env = { PATH: process.env.PATH, HOME: scratchDir(), npm_config_registry: registry.url };
const lookUp = (name) => latestVersion(name, env, new AbortController().signal);

test("the version comes from the configured registry", async () => {
  expect(await lookUp("@scope/real")).toBe("2.3.4");
});

test("an invented package and a failing registry are told apart", async () => {
  await expect(lookUp("invented")).rejects.toThrow("doesn't exist");
  await expect(lookUp("down")).rejects.toThrow(/couldn't be looked up.*503/);
});
