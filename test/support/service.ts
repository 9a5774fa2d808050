import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, vi } from "vitest";
import { StagewrightClient } from "../../src/api/client.ts";
import { hasEnded } from "../../src/api/events.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { openEmbeddedPostgres } from "../../src/platform/store/embedded-postgres.ts";
import { closable } from "../../src/server/assembly/closing.ts";
import { NO_URLS, openStoredParts, takeFolder } from "../../src/server/assembly/stored-parts.ts";
import { startService } from "../../src/server/service.ts";
import { repoRoot, scratchDir, sharedCacheDir } from "./folders.ts";
import { agentFor, smallApp } from "./mcp-agent.ts";
import { queryAt, startSharedServers } from "./shared-servers.ts";

export const TOKEN = "token-for-the-tests";

const stops = [];
let servers: ReturnType<typeof startSharedServers> | undefined;
afterAll(async () => {
  await Promise.all(stops.map((stop) => stop()));
  await (await servers)?.stop();
});

/** Postgres and the S3 server, started on first use and stopped after the test file. */
export function sharedServers() {
  servers ??= startSharedServers();
  return servers;
}

/** A data folder with an empty Postgres cluster copied in, which saves each service its initdb. */
async function quickDataDir() {
  const { version } = JSON.parse(
    readFileSync(join(repoRoot, "node_modules/@electric-sql/pglite/package.json")),
  );
  const cluster = join(sharedCacheDir, `empty-cluster-${version}`);
  if (!existsSync(cluster)) {
    mkdirSync(sharedCacheDir, { recursive: true });
    const draft = `${cluster}.${process.pid}`;
    await (await openEmbeddedPostgres(draft)).close();
    // Another test file may have got there first.
    await rename(draft, cluster).catch(() => rm(draft, { recursive: true }));
  }
  const dir = scratchDir();
  cpSync(cluster, join(dir, "postgres"), { recursive: true });
  return dir;
}

/** Set by the test project that runs some files again on Postgres and S3. */
export const isShared = process.env.TEST_SET_UP === "shared";

/** The settings of an empty installation. Services that get the same ones share it. */
export async function newInstallation(setUp = isShared ? "shared" : "embedded") {
  return setUp === "shared"
    ? { STAGEWRIGHT_DATA_DIR: scratchDir(), ...(await (await sharedServers()).newInstallation()) }
    : { STAGEWRIGHT_DATA_DIR: await quickDataDir() };
}

/** What is stored, with no service around it. */
export function openParts(installation) {
  const settings = readSettings(installation);
  return closable(async (onClose) =>
    openStoredParts(settings, await takeFolder(settings, onClose), NO_URLS, onClose),
  );
}

export async function testEnv(extra = {}) {
  return {
    ...process.env,
    STAGEWRIGHT_PORT: "0",
    STAGEWRIGHT_PREVIEW_PORT: "0",
    STAGEWRIGHT_API_TOKEN: TOKEN,
    STAGEWRIGHT_LOG: "errors",
    STAGEWRIGHT_CACHE_DIR: sharedCacheDir,
    STAGEWRIGHT_INSTALL_MISSING: "false",
    ...(extra.STAGEWRIGHT_DATA_DIR ? {} : await newInstallation()),
    ...extra,
  };
}

export function policyDir(files) {
  const dir = scratchDir();
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(dir, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return dir;
}

/** A GET to loopback with the URL's own Host header, since Node may not resolve `*.localhost`. */
export async function getByHost(url, headers = {}) {
  const { port, host, pathname, search } = new URL(url);
  const options = {
    host: "127.0.0.1",
    port,
    path: pathname + search,
    headers: { host, accept: "text/html,*/*", ...headers },
  };
  const [response] = await once(httpRequest(options).end(), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

function clientSide(url, env, token = TOKEN) {
  const api = new StagewrightClient({ url, token });
  const external = { prompt: "A greeting", agent: "external" };
  const side = {
    url,
    env,
    api,
    /** For the first node on a shared store, its own folder. */
    dataDir: join(env.STAGEWRIGHT_DATA_DIR, env.STAGEWRIGHT_DATABASE_URL ? "nodes/1" : ""),
    fetch: (path, init = {}) =>
      fetch(url + path, { ...init, headers: { authorization: `Bearer ${token}`, ...init.headers } }),
    post: (path, body, headers = {}) =>
      side.fetch(path, {
        method: "POST",
        body: typeof body === "string" ? body : JSON.stringify(body),
        headers: { "content-type": "application/json", ...headers },
      }),
    /** Starts a run for an external agent, and connects one. */
    scaffold: async (request = {}) => agentFor(await api.scaffold({ ...external, ...request })),
    edit: async (projectId, request = {}) => agentFor(await api.edit(projectId, { ...external, ...request })),
    events: (runId) => Array.fromAsync(api.events(runId)),
    async ended(runId) {
      const last = (await side.events(runId)).at(-1);
      return hasEnded(last.status) ? api.run(runId) : Promise.reject(new Error("The events closed early."));
    },
    /** Waits until the deploy has ended. */
    deployed: async (projectId, request = {}) =>
      api.getDeploy(projectId, (await api.deploy(projectId, request)).id, 120),
    text: async (projectId, path, ref) => Buffer.from(await api.file(projectId, path, ref)).toString(),
    /** A project with one commit. */
    async project(files = smallApp(), ...migrations) {
      const agent = await side.scaffold();
      for (const migration of migrations) {
        await agent.mustPass("db_migrate", migration);
      }
      await agent.write(files);
      await agent.done();
      return api.project(agent.run.projectId);
    },
  };
  return side;
}

/** The service in this process. It stops after the test file. */
export async function startTestService(extra = {}) {
  const env = await testEnv(extra);
  const service = await startService(env);
  stops.push(service.close);
  const { url, token, close, drain } = service;
  return { ...clientSide(url, env, token), token, close, drain };
}

/** `node` is the command that runs the script, for a test that wraps it or preloads a fault. */
export function spawnCli(args, env, node = [process.execPath]) {
  const [program, ...flags] = node;
  const child = spawn(program, [...flags, join(repoRoot, "src/cli/main.ts"), ...args], {
    env,
    cwd: scratchDir(),
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (chunk) => {
      output[stream] += chunk;
    });
  }
  const exited = once(child, "close").then(([code]) => ({ code, ...output }));
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return exited;
  };
  stops.push(() => stop("SIGINT"));
  return { child, output, exited, stop };
}

async function spawnNode(command, extra, node) {
  const env = await testEnv(extra);
  const cli = spawnCli([command], env, node);
  const readyUrl = () => /ready at (\S+),/.exec(cli.output.stdout)?.[1];
  await vi.waitUntil(() => readyUrl() || cli.child.exitCode !== null, { timeout: 110_000 });
  return readyUrl()
    ? { ...clientSide(readyUrl(), env), ...cli }
    : Promise.reject(new Error(cli.output.stderr));
}

/** The service in a process of its own, so that a test can kill it. */
export const spawnService = (extra = {}, node = undefined) => spawnNode("serve", extra, node);

export const spawnWorker = (extra = {}, node = undefined) => spawnNode("worker", extra, node);

/** The names of a project's databases, in the data folder or on the apps' server. */
export async function databasesOf({ env, dataDir }, projectId) {
  const url = env.STAGEWRIGHT_APPS_DATABASE_URL;
  const names = url
    ? (await queryAt(url, "select datname from pg_database")).map(({ datname }) => datname)
    : globSync("*", { cwd: join(dataDir, "databases") });
  return names.filter((name) => name.replaceAll("_", "-").includes(projectId));
}
