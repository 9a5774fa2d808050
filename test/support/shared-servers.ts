import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, globSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { S3 } from "@aws-sdk/client-s3";
import pRetry from "p-retry";
import pg from "pg";
import which from "which";

const CREDENTIALS = { accessKeyId: "test-access-key", secretAccessKey: "secret-of-the-test-bucket" };
const DATABASE_PASSWORD = "password-of-the-test-database";
// Postgres refuses to run as root.
const UNPRIVILEGED = process.getuid() === 0 ? { uid: 65_534, gid: 65_534 } : {};

/** Debian keeps the server's programs off PATH. TEST_POSTGRES_BIN names the folder of another build. */
export function findPostgres(program) {
  return (
    globSync(join(process.env.TEST_POSTGRES_BIN ?? "/usr/lib/postgresql/*/bin", program))
      .sort()
      .at(-1) ?? program
  );
}

const MINIO_HOME = join(
  process.env.XDG_CACHE_HOME || join(homedir(), ".cache"),
  "stagewright-tests",
  "minio",
);

function findS3Server() {
  return (
    which.sync("minio", { nothrow: true }) ?? which.sync(join(MINIO_HOME, "bin", "minio"), { nothrow: true })
  );
}

/** Unless MinIO is on PATH, conda-forge's build goes into the user's cache. */
export function installS3Server() {
  if (findS3Server()) {
    return;
  }
  if (!which.sync("micromamba", { nothrow: true })) {
    throw new Error("The full tests need an S3 server. Install micromamba, or put `minio` on PATH.");
  }
  const channel = ["--override-channels", "-c", "conda-forge"];
  execFileSync("micromamba", ["create", "-qy", "-p", MINIO_HOME, ...channel, "minio-server"], {
    stdio: "inherit",
  });
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

const whenUp = (ask) => pRetry(ask, { retries: 600, factor: 1, minTimeout: 100 });

function run(program, args, options, stopSignal) {
  const child = spawn(program, args, { stdio: "ignore", cwd: tmpdir(), ...options });
  const exited = once(child, "exit");
  return {
    pid: child.pid,
    async stop() {
      child.kill(stopSignal);
      await exited;
    },
  };
}

export async function queryAt(url, text, values = []) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

export async function startPostgres() {
  const dir = mkdtempSync(join(tmpdir(), "stagewright-postgres-"));
  if (UNPRIVILEGED.uid) {
    chownSync(dir, UNPRIVILEGED.uid, UNPRIVILEGED.gid);
  }
  const cluster = ["-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
  execFileSync(findPostgres("initdb"), cluster, { ...UNPRIVILEGED, cwd: dir, stdio: "pipe" });
  const port = await freePort();
  const urlOf = (name) => `postgres://postgres:${DATABASE_PASSWORD}@127.0.0.1:${port}/${name}`;
  let running: ReturnType<typeof run>;
  async function start() {
    const flags = ["-D", dir, "-p", port, "-h", "127.0.0.1", "-k", "", "-c", "max_connections=400"];
    // SIGQUIT ends Postgres as a crash would.
    running = run(findPostgres("postgres"), flags, UNPRIVILEGED, "SIGQUIT");
    await whenUp(() => queryAt(urlOf("postgres"), "select 1"));
  }
  await start();
  return { dir, urlOf, query: queryAt, start, stop: () => running.stop(), pid: () => running.pid };
}

async function startS3() {
  const dir = mkdtempSync(join(tmpdir(), "stagewright-s3-"));
  const address = `127.0.0.1:${await freePort()}`;
  const env = {
    HOME: dir,
    MINIO_ROOT_USER: CREDENTIALS.accessKeyId,
    MINIO_ROOT_PASSWORD: CREDENTIALS.secretAccessKey,
    MINIO_BROWSER: "off",
    MINIO_UPDATE: "off",
  };
  const endpoint = `http://${address}`;
  const client = new S3({ endpoint, region: "us-east-1", credentials: CREDENTIALS, forcePathStyle: true });
  let running: ReturnType<typeof run>;
  async function start() {
    running = run(
      findS3Server(),
      ["server", "--quiet", "--address", address, join(dir, "data")],
      { env },
      "SIGKILL",
    );
    await whenUp(() => client.listBuckets({}));
  }
  await start();
  return { dir, endpoint, client, start, stop: () => running.stop(), pid: () => running.pid };
}

/** The service's Postgres, the apps' Postgres and an S3 server, all real and on loopback. */
export async function startSharedServers() {
  if (!findS3Server()) {
    throw new Error(
      "This file needs Postgres and MinIO. Run it with `npm run test:full -- <file>`, which installs them.",
    );
  }
  const [postgres, apps, s3] = await Promise.all([startPostgres(), startPostgres(), startS3()]);
  let count = 0;
  return {
    postgres,
    apps,
    s3,
    /** The settings for an empty database and bucket. */
    async newInstallation() {
      const name = `installation${++count}`;
      await postgres.query(postgres.urlOf("postgres"), `create database ${name}`);
      await s3.client.createBucket({ Bucket: name });
      return {
        STAGEWRIGHT_DATABASE_URL: postgres.urlOf(name),
        STAGEWRIGHT_APPS_DATABASE_URL: apps.urlOf("postgres"),
        STAGEWRIGHT_S3_BUCKET: name,
        STAGEWRIGHT_S3_ENDPOINT: s3.endpoint,
        STAGEWRIGHT_S3_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
        STAGEWRIGHT_S3_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
        STAGEWRIGHT_LEASE_SECONDS: "10",
      };
    },
    async stop() {
      for (const server of [postgres, apps, s3]) {
        await server.stop();
        rmSync(server.dir, { recursive: true, force: true, maxRetries: 5 });
      }
    },
  };
}
