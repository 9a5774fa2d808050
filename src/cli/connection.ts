import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { StagewrightClient } from "../api/client.ts";
import { undefinedIfMissing } from "../platform/errors.ts";
import { readSettings, type Settings } from "../platform/settings.ts";
import { ADDRESS_FILE, DataFolderInUse, nodeFolders, TOKEN_FILE } from "../platform/store/data-folder.ts";
import { PortInUse } from "../server/http/listener.ts";
import type { Service } from "../server/service.ts";

const PROBE_MS = 3000;
/** A first start may be downloading a browser. */
const WAIT_FOR_OTHER_START_MS = 600_000;

export type Connection = Service & {
  client: StagewrightClient;
  settings: Settings;
  /** The service runs in this process, and stops with it. */
  isOwn: boolean;
};

/** `opensApps: false` is for a command that needs no browser or sandbox, and so shouldn't install them. */
type Needs = { opensApps?: boolean };

export async function readTrimmed(dir: string, name: string): Promise<string | undefined> {
  return (await readFile(join(dir, name), "utf8").catch(undefinedIfMissing))?.trim();
}

function isHealthy(url: string): Promise<boolean> {
  const probe = fetch(new URL("/healthz", url), { signal: AbortSignal.timeout(PROBE_MS) });
  return probe.then(
    (response) => response.ok,
    () => false,
  );
}

async function serviceAt(
  url: string | undefined,
  dir: string,
  { apiToken }: Settings,
): Promise<Service | undefined> {
  if (!url || !(await isHealthy(url))) {
    return undefined;
  }
  const token = apiToken ?? (await readTrimmed(dir, TOKEN_FILE));
  if (!token) {
    throw new Error(`A service is running at ${url}. Set STAGEWRIGHT_API_TOKEN to its token.`);
  }
  return { url, token, close: async () => {} };
}

/** The service at STAGEWRIGHT_URL, or one that is using the data folder. */
export async function findService(settings: Settings): Promise<Service | undefined> {
  const { serviceUrl, apiToken, env, port, dataDir, cluster } = settings;
  const atPort = apiToken && env.STAGEWRIGHT_PORT ? `http://127.0.0.1:${port}` : undefined;
  for (const dir of [...(cluster ? await nodeFolders(dataDir) : []), dataDir]) {
    const noted = cluster && dir === dataDir ? undefined : await readTrimmed(dir, ADDRESS_FILE);
    const service = await serviceAt(serviceUrl ?? noted ?? atPort, dir, settings);
    if (service) {
      return service;
    }
  }
  if (serviceUrl) {
    throw new Error(
      `No service answers at ${serviceUrl}. Start it, or unset STAGEWRIGHT_URL to use one on this machine.`,
    );
  }
  return undefined;
}

async function startOwnService(env: NodeJS.ProcessEnv, { opensApps = true }: Needs): Promise<Service> {
  if (opensApps) {
    await (await import("./set-up/prepare-machine.ts")).prepareMachine(readSettings(env));
  }
  const { startService } = await import("../server/service.ts");
  // The default ports are a convenience; ports that the user set stay as set.
  const onFreePorts = { STAGEWRIGHT_PORT: "0", STAGEWRIGHT_PREVIEW_PORT: "0", ...env };
  const service = await startService(env).catch((error) =>
    error instanceof PortInUse ? startService(onFreePorts) : Promise.reject(error),
  );
  // Runs that it took from the queue meanwhile go back there.
  return { ...service, close: () => service.drain(0).then(service.close) };
}

/** Uses the running service, or starts one. */
export async function connect(env: NodeJS.ProcessEnv, needs: Needs = {}): Promise<Connection> {
  const settings = readSettings(env);
  const giveUpAt = Date.now() + WAIT_FOR_OTHER_START_MS;
  for (let attempt = 0; ; attempt += 1) {
    try {
      const running = await findService(settings);
      if (!running && attempt === 0) {
        console.error("No service is running. Starting one.");
      }
      const service = running ?? (await startOwnService(env, needs));
      return { ...service, settings, isOwn: !running, client: new StagewrightClient(service) };
    } catch (error) {
      // Another process holds the folder and doesn't answer yet, so it is still starting.
      if (!(error instanceof DataFolderInUse) || Date.now() > giveUpAt) {
        throw error;
      }
      await sleep(1000);
    }
  }
}

export async function withConnection(
  work: (connection: Connection) => Promise<number>,
  needs?: Needs,
): Promise<number> {
  const connection = await connect(process.env, needs);
  try {
    return await work(connection);
  } finally {
    await connection.close();
  }
}
