import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { getPriority } from "node:os";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";

const source = (path) => JSON.stringify(new URL(`../../../src/${path}`, import.meta.url).href);

/** What `code` prints about `child`, in a program with a session of its own, as a service in a terminal has. */
async function besideAChild(code) {
  const program = `import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { getPriority } from "node:os";
import { runInBackground } from ${source("platform/sandbox/priority.ts")};
import ${source("browser/chromium.ts")};
const child = spawn("cat");
await once(child, "spawn");
${code}
child.stdin.end();`;
  const args = ["--input-type=module", "-e", program];
  const { stdout } = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "pipe", "inherit"] });
  return (await text(stdout)).trim();
}

test("a program's other children keep their priority", async () => {
  expect(await besideAChild("console.log(String(getPriority(child.pid)));")).toBe(String(getPriority()));
});

test.runIf(existsSync("/proc/self/autogroup"))(
  "a child in the service's session doesn't take the service into the background",
  async () => {
    const code = `await runInBackground(child.pid);
console.log(readFileSync("/proc/self/autogroup", "utf8"));`;
    expect(await besideAChild(code)).toMatch(/nice 0$/);
  },
);
