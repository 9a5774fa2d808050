// @tags quick
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { explainFailure } from "../../src/platform/sandbox/bubblewrap.ts";
import { readSettings, SETTING_NAMES } from "../../src/platform/settings.ts";
import { repoRoot } from "../support/folders.ts";

// Paths, addresses and timings that the image and the compose file decide.
const FIXED =
  /^STAGEWRIGHT_(URL|BROWSER|INSTALL_MISSING|SANDBOX|MCP_CONFIG|S3_\w+|\w*(HOST|PORT)|\w+_DIR|(DRAIN|LEASE)_SECONDS)$/;

test("compose passes every other setting to its nodes, and may leave each empty", () => {
  const { services } = parse(readFileSync(join(repoRoot, "compose.yaml"), "utf8"), { merge: true });
  const wanted = SETTING_NAMES.filter((name) => !FIXED.test(name));
  for (const { environment } of [services.serve, services.worker]) {
    expect(wanted.filter((name) => !(name in environment))).toEqual([]);
  }
  const empty = Object.fromEntries(wanted.map((name) => [name, ""]));
  expect({ ...readSettings(empty), env: {} }).toEqual(readSettings({}));
});

test("a host whose AppArmor restricts user namespaces is told how to load the profile", () => {
  expect(explainFailure("Permission denied", true)).toContain(
    "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict",
  );
  expect(explainFailure("Permission denied", false)).not.toContain("sudo");
});
