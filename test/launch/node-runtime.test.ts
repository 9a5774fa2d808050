// @tags quick
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isRecentEnough, nodeSources } from "../../src/launch/node-runtime.js";
import { scratchDir } from "../support/folders.ts";

async function serveRelease(checksumOf) {
  const dir = scratchDir();
  const name = `node-v24.0.0-${process.platform}-${process.arch}`;
  mkdirSync(join(dir, name, "bin"), { recursive: true });
  writeFileSync(join(dir, name, "bin/node"), "the runtime");
  const archive = execFileSync("tar", ["-czf", "-", name], { cwd: dir });
  const server = createServer((request, response) => {
    response.end(
      request.url.endsWith("SHASUMS256.txt") ? `${checksumOf(archive)}  ${name}.tar.gz\n` : archive,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("only Node 22.22 and later runs the service itself", () => {
  expect(["v20.20.2", "v22.12.0", "v22.22.0", "v24.0.0"].map(isRecentEnough)).toEqual([
    false,
    false,
    true,
    true,
  ]);
});

test("a downloaded Node is unpacked only if it matches its checksum", async () => {
  const folder = join(scratchDir(), "node");
  await expect(nodeSources["nodejs.org"](folder, await serveRelease(() => "0".repeat(64)))).rejects.toThrow(
    "checksum",
  );
  await nodeSources["nodejs.org"](
    folder,
    await serveRelease((bytes) => createHash("sha256").update(bytes).digest("hex")),
  );
  expect(readFileSync(join(folder, "bin/node"), "utf8")).toBe("the runtime");
});
