// @tags quick
import { expect, test, vi } from "vitest";
import { readSettings } from "../../../src/platform/settings.ts";
import { startTracing } from "../../../src/platform/telemetry/otlp.ts";
import { Telemetry } from "../../../src/platform/telemetry/telemetry.ts";
import { redactor } from "../../../src/runs/record/redaction.ts";

test.each(["STAGEWRIGHT_PEXELS_URL", "STAGEWRIGHT_EDGE_URL", "ANTHROPIC_BASE_URL"])(
  "a password in %s is masked in fetch's error, however short",
  async (name) => {
    const url = "http://me:p%40ss@127.0.0.1/api";
    const redact = redactor(readSettings({ [name]: url }).secrets);
    const { message } = await Promise.resolve()
      .then(() => new Request(`${url}/path`))
      .catch((error) => error);
    expect(redact(message)).toMatch(/: \[secret removed\]\/api\/path$/);
  },
);

test("a secret that JSON would escape is masked in the log", async () => {
  const secret = 'with "quotes" and a \\ in it';
  const lines = vi.spyOn(console, "error").mockImplementation(() => {});
  const telemetry = new Telemetry({ tracing: await startTracing({}), redact: redactor([secret]) });
  telemetry.failed("It failed", new Error(`No access for ${secret}`));
  expect(JSON.parse(lines.mock.calls[0][0]).error).toBe("No access for [secret removed]");
});
