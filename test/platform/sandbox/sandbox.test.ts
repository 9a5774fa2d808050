// @tags quick sandbox
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, describe, expect, test } from "vitest";
import { Sandbox, type SpawnOptions } from "../../../src/platform/sandbox/sandbox.ts";
import { scratchDir } from "../../support/folders.ts";

const confined = new Sandbox();
const unconfined = new Sandbox({ optOut: true });
afterAll(() => Promise.all([confined.close(), unconfined.close()]));

function start(script: string, options: Partial<SpawnOptions> = {}, sandbox = confined) {
  return sandbox.spawn({ command: ["sh", "-c", script], cwd: "/tmp", mounts: [], env: {}, ...options });
}

async function run(...args: Parameters<typeof start>) {
  const { stdout, stderr, exited } = await start(...args);
  const exit = await exited;
  return { out: await text(stdout), err: await text(stderr), ...exit };
}

/** Counts the host's processes that sleep for this many seconds, which serves as their mark. */
async function sleepers(seconds: string) {
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name));
  const lines = await Promise.all(
    pids.map((pid) => readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "")),
  );
  return lines.filter((line) => line === `sleep\0${seconds}\0`).length;
}
const newMark = () => (100 + Math.random()).toFixed(9);

describe.each([
  ["in bubblewrap", confined],
  ["after the opt-out", unconfined],
])("%s", (_, sandbox) => {
  test("a command works in its mounts with the given environment, and reports its output and code", async () => {
    const [app, shared] = [scratchDir(), scratchDir()];
    await writeFile(join(shared, "a.txt"), "shared");
    const mounts = [
      { source: shared, target: "/app/vendor" },
      { source: app, target: "/app", writable: true },
    ];
    const script = `cat vendor/a.txt > b.txt; node -p 'Object.keys(process.env).sort() + process.version'; echo é >&2; exit 3`;
    const result = await run(script, { cwd: "/app", mounts, env: { GIVEN: "1" } }, sandbox);
    expect(result).toMatchObject({ code: 3, err: "é\n" });
    expect(result.out.replace(/,(SHLVL|_)/g, "")).toBe(`GIVEN,HOME,PATH,PWD${process.version}\n`);
    expect(await readFile(join(app, "b.txt"), "utf8")).toBe("shared");
  });

  test("a missing program is named", async () => {
    const result = await run("", { command: ["no-such-program"] }, sandbox);
    expect(result).toMatchObject({ code: 127, err: expect.stringContaining("no-such-program") });
  });

  test("time and memory are limited", async () => {
    expect(await run("sleep 30", { timeoutMs: 300 }, sandbox)).toMatchObject({ stoppedBy: "timeout" });
    const hog = `node -e 'globalThis.kept = Buffer.alloc(200e6, 1); setTimeout(() => {}, 20000)'`;
    expect(await run(hog, { memoryMb: 100 }, sandbox)).toMatchObject({ code: null, stoppedBy: "memory" });
  });

  test("the service finds a server inside and talks to it", async () => {
    const echo = `node -e 'net.createServer((s) => s.pipe(s)).listen(0, "localhost", () => console.log("up"))'`;
    const server = await start(echo, {}, sandbox);
    await once(server.stdout, "data");
    const [port, ...others] = await server.listeningPorts();
    expect(others).toEqual([]);
    const payload = "x".repeat(1e6);
    expect(await text((await server.connect(port as number)).end(payload))).toBe(payload);
    await server.stop();
    await expect(server.connect(port as number)).rejects.toThrow("Nothing answers");
  });

  test("a background child ends with the command", async () => {
    const mark = newMark();
    expect(await run(`sleep ${mark} & sleep 0.1`, {}, sandbox)).toMatchObject({ code: 0 });
    expect(await sleepers(mark)).toBe(0);
  });
});

test("a command sees nothing of the host but its programs, and writes only to /tmp", async () => {
  const other = scratchDir();
  const shared = scratchDir();
  const absent = [other, import.meta.dirname, "/etc/hostname", "/var", "/usr/src"];
  const script = `for p in ${absent.join(" ")}; do test -e $p && echo sees $p; done
    for p in /shared /usr/bin /etc /dev / /tmp; do test -w $p && echo writes $p; done
    grep CapEff /proc/self/status; whoami; npm -v > /dev/null && echo npm`;
  const { out } = await run(script, { mounts: [{ source: shared, target: "/shared" }] });
  expect(out).toBe("writes /tmp\nCapEff:\t0000000000000000\napp\nnpm\n");
});

test("a forwarded port is the only way out", async () => {
  const socketPath = join(scratchDir(), "backend.sock");
  const backend = createServer((socket) => socket.end("backend")).listen(socketPath);
  const onHost = createServer((socket) => socket.end("host")).listen(0, "127.0.0.1");
  await once(onHost, "listening");
  const ask = (port: number) =>
    `node -e 'net.connect(${port}, "127.0.0.1").on("error", (e) => console.log(e.code)).pipe(process.stdout)'`;
  const script = `${ask((onHost.address() as { port: number }).port)}; ${ask(4000)}`;
  expect((await run(script, { forwards: [{ port: 4000, socketPath }] })).out).toBe("ECONNREFUSED\nbackend");
  backend.close();
  onHost.close();
});

test("cancelling ends every descendant, also one in a session of its own", async () => {
  const mark = newMark();
  const cancel = new AbortController();
  const running = await start(`setsid sleep ${mark} & sleep ${mark}`, { signal: cancel.signal });
  await expect.poll(() => sleepers(mark), { timeout: 30_000 }).toBe(2);
  await expect(running.connect(4000)).rejects.toThrow("Nothing answers on port 4000");
  cancel.abort();
  expect(await running.exited).toEqual({ code: null, stoppedBy: "abort" });
  expect(await sleepers(mark)).toBe(0);
});

test("nothing outlives a service that is killed", async () => {
  const mark = newMark();
  const source = `const { Sandbox } = await import("${new URL("../../../src/platform/sandbox/sandbox.ts", import.meta.url)}");
    await new Sandbox().spawn({ command: ["setsid", "-w", "sleep", "${mark}"], cwd: "/", mounts: [], env: {} });`;
  const env = { PATH: process.env.PATH, TMPDIR: scratchDir() };
  const service = spawn(process.execPath, ["--input-type=module", "-e", source], { env, stdio: "ignore" });
  await expect.poll(() => sleepers(mark), { timeout: 20_000 }).toBe(1);
  service.kill("SIGKILL");
  await expect.poll(() => sleepers(mark), { timeout: 30_000 }).toBe(0);
});

test("a command runs below the service's priority", async () => {
  expect(Number((await run("nice")).out)).toBeGreaterThan(0);
});

test("the number of processes is limited", async () => {
  expect(await run("for i in $(seq 300); do sleep 20 & done; wait")).toMatchObject({
    stoppedBy: "processes",
  });
});

test("without bubblewrap nothing runs, and the error gives the fix", async () => {
  const folder = scratchDir();
  const sandbox = new Sandbox({ searchPath: folder });
  expect(await sandbox.check()).toEqual({ available: false, fix: expect.stringContaining("apt install") });
  await expect(start(`touch ${folder}/ran`, {}, sandbox)).rejects.toThrow("STAGEWRIGHT_SANDBOX=none");
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

test("a link that a command leaves is not mounted over", async () => {
  const [app, outside] = [scratchDir(), scratchDir()];
  await symlink(outside, join(app, "folder"));
  const mounts = [{ source: app, target: "/app", writable: true }];
  const nested = [...mounts, { source: outside, target: "/app/folder/x" }];
  await expect(start("true", { mounts: nested })).rejects.toThrow("symbolic link");
});
