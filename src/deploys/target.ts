import { createHash } from "node:crypto";
import type { Connection } from "../backend/environments/environments.ts";
import type { SiteManifest } from "../edge/site.ts";
import type { App } from "../preview/app.ts";
import type { Tree } from "../projects/tree.ts";
import type { SiteRecord } from "./sites.ts";

const HASHED_NAME = /[-.][\w-]{8,}\.\w+$/;

/** The label of a deploy's own host, after the site's name. */
export const DEPLOY_VERSION_PREFIX = "deploy-";

/** Where deploys are kept and served. */
export interface Target {
  /** One deploy's URL, or without an id the site's stable one. */
  url(site: SiteRecord, deployId?: string): string;
  /** Throws, with what to do, if this app can't be served here. */
  check(app: App, connection: Connection): void;
  /** Stores a site's files, by hash, and gives how many were new. `manifest` is null for an app that needs a server. */
  upload(
    site: SiteRecord,
    deployId: string,
    manifest: SiteManifest | null,
    files: Map<string, Buffer>,
  ): Promise<number>;
  /** Tells it the site's names, domains and password. */
  configure(site: SiteRecord): Promise<void>;
  makeLive(site: SiteRecord, manifest: SiteManifest | null): Promise<void>;
  /** No address of the site answers until it is made live again. With `forGood`, its files are removed. */
  takeDown(site: SiteRecord, forGood: boolean): Promise<void>;
}

/** A site's manifest, and its files by hash. */
export type Packed = { manifest: SiteManifest; byHash: Map<string, Buffer> };

export const hashOfFile = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex");

export function packSite(built: { files: Map<string, Buffer>; spaFallback: boolean }, source: Tree): Packed {
  const byHash = new Map<string, Buffer>();
  const entries = [...built.files].map(([path, bytes]) => {
    const hash = hashOfFile(bytes);
    byHash.set(hash, bytes);
    // A file that was only copied keeps its name when it changes, however hash-like the name.
    const isCopied = [...source.files.keys()].some((original) => original.endsWith(`/${path}`));
    return [path.normalize("NFC"), { hash, immutable: HASHED_NAME.test(path) && !isCopied }] as const;
  });
  const manifest: SiteManifest = {
    format: 1,
    files: Object.fromEntries(entries),
    spaFallback: built.spaFallback,
  };
  return { manifest, byHash };
}
