import { rm } from "node:fs/promises";
import type { Extensions } from "../integrations/bridge/configured.ts";
import { readSettings, SettingsError } from "../platform/settings.ts";
import { writeAtomically } from "../platform/store/atomic-write.ts";
import { ADDRESS_FILE, TOKEN_FILE } from "../platform/store/data-folder.ts";
import { PreviewAddresses } from "../preview/addresses.ts";
import { closable } from "./assembly/closing.ts";
import { startNode } from "./assembly/node.ts";
import { openStoredParts, takeFolder } from "./assembly/stored-parts.ts";
import { createApi } from "./http/api.ts";
import { listen } from "./http/listener.ts";
import { createPreviewHost, previewSockets } from "./http/preview-host.ts";

export type Service = {
  /** The API and the studio, with no trailing slash. */
  url: string;
  token: string;
  /**
   * Frees the ports and the data folder. On one machine, running runs end as interrupted and keep their
   * drafts; among several, they move to another node.
   */
  close(): Promise<void>;
};

export type Drainable = {
  /**
   * Call it before `close`. The node takes no more runs, and those in hand get `seconds` to end
   * (default: STAGEWRIGHT_DRAIN_SECONDS). A built-in run that is left goes on later, or elsewhere.
   */
  drain(seconds?: number): Promise<void>;
};

/**
 * Starts the whole service in this process, set up by the same variables as `stagewright serve`.
 *
 * @example
 * const service = await startService({ ...process.env, STAGEWRIGHT_PORT: "0" });
 */
export function startService(
  env: NodeJS.ProcessEnv = process.env,
  extensions: Extensions = {},
): Promise<Service & Drainable> {
  return closable(async (onClose) => {
    const settings = readSettings(env);
    const folder = await takeFolder(settings, onClose);
    const apiPort = await listen(settings.host, settings.port, "STAGEWRIGHT_PORT");
    onClose(() => apiPort.close());
    const previewPort = await listen(
      settings.host,
      settings.previewPort,
      "STAGEWRIGHT_PREVIEW_PORT",
      settings.trustedProxies,
    );
    onClose(() => previewPort.close());
    const { url } = apiPort;
    const publicUrl = settings.publicUrl ? new URL(settings.publicUrl).origin : url;
    const addresses = new PreviewAddresses(settings.previewUrl ?? `http://localhost:${previewPort.port}`);

    const stored = await openStoredParts(settings, folder, { publicUrl, addresses }, onClose);
    const { services, token, drain } = await startNode(stored, { extensions, publicUrl, addresses }, onClose);
    if (settings.cluster && !settings.apiToken) {
      await writeAtomically(folder.path(TOKEN_FILE), token);
    }
    await writeAtomically(folder.path(ADDRESS_FILE), url);
    onClose(() => rm(folder.path(ADDRESS_FILE), { force: true }));
    for (const [port, app] of [
      [apiPort, createApi(services)],
      [previewPort, createPreviewHost(services)],
    ] as const) {
      port.serve(app.fetch);
      onClose(() => port.serve());
    }
    previewPort.serveSockets(previewSockets(services));
    return { url, token, drain };
  });
}

/** Starts a node that works off runs and deploys, and has no public port. `url` is its port for other nodes. */
export function startWorker(
  env: NodeJS.ProcessEnv = process.env,
  extensions: Extensions = {},
): Promise<Omit<Service, "token"> & Drainable> {
  return closable(async (onClose) => {
    const settings = readSettings(env);
    if (!settings.cluster) {
      throw new SettingsError(
        "A worker shares a database and a bucket with `stagewright serve`. Set STAGEWRIGHT_DATABASE_URL and STAGEWRIGHT_S3_BUCKET on both.",
      );
    }
    const publicUrl = new URL(settings.publicUrl ?? `http://127.0.0.1:${settings.port}`).origin;
    const addresses = new PreviewAddresses(settings.previewUrl ?? `http://localhost:${settings.previewPort}`);
    const stored = await openStoredParts(
      settings,
      await takeFolder(settings, onClose),
      { publicUrl, addresses },
      onClose,
    );
    const { nodeUrl = "", drain } = await startNode(stored, { extensions, publicUrl, addresses }, onClose);
    return { url: nodeUrl, drain };
  });
}
