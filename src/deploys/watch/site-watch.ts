import { createHmac } from "node:crypto";
import { TraceMap } from "@jridgewell/trace-mapping";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Sharing } from "../../api/site.ts";
import { addressOf } from "../../backend/api/guard.ts";
import type { Databases } from "../../backend/databases.ts";
import { routeFor } from "../../edge/routes.ts";
import type { SiteManifest } from "../../edge/site.ts";
import { readLimited } from "../../platform/read-limited.ts";
import type { Blobs } from "../../platform/store/blobs.ts";
import { mapBrowserStack } from "../../preview/browser-frames.ts";
import { projectFile } from "../../preview/sandboxed/output-faults.ts";
import type { Tree } from "../../projects/tree.ts";
import type { DeployRow } from "../deploy-records.ts";
import { deployedFileKey } from "../local-target.ts";
import { type Described, describeError, describeRequest, type FailedRequest } from "./describe.ts";
import { dayOf, type SiteRecords } from "./site-records.ts";

const MAX_REPORT_BYTES = 8000;
/** From one caller to one site, in a minute. */
const MOST = { view: 120, trouble: 30 };
const OTHER_PAGE = "(other)";
const ROBOT = /bot\b|crawl|spider/i;

const path = z.string().max(500);
const reportSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("view"), path }),
  z.object({ type: z.literal("error"), path, message: z.string().max(500), stack: z.string().max(4000) }),
  z.object({
    type: z.literal("request"),
    path,
    method: z.string(),
    target: path,
    status: z.int().min(400).max(599),
    body: z.string().max(500),
  }),
]);

/** The version that a visitor has. `manifest` also names earlier versions' scripts. */
export type Watched = { row: DeployRow; tree: Tree; manifest: SiteManifest | null };

type Parts = {
  records: SiteRecords;
  blobs: Blobs;
  databases: Pick<Databases, "rates" | "logs">;
  serviceKey: string;
};

/** A page is known by the app's own route, since its address may name a visitor. */
function pageOf(address: string, { row, manifest }: Watched): string {
  const pages = (row.sharing as Sharing | null)?.pages ?? [];
  return routeFor(address, [...(manifest?.routes ?? pages), "/"]) ?? OTHER_PAGE;
}

/** Hears what happens on live sites. */
export class SiteWatch {
  readonly #parts: Parts;
  readonly #maps = new LRUCache<string, TraceMap>({ max: 4, ttl: 60_000, ttlAutopurge: true });

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Takes a report from a page's script. One that can't be used gets the same answer. */
  async hear(request: Request, site: Watched): Promise<Response> {
    const body = (await readLimited(request.body, MAX_REPORT_BYTES)) ?? "";
    const report = reportSchema.safeParse(
      await new Response(body as BodyInit).json().catch(() => undefined),
    ).data;
    const { project_id: projectId } = site.row;
    if (
      report &&
      !ROBOT.test(request.headers.get("user-agent") ?? "") &&
      (await this.#isWithinRate(request, site, report.type === "view" ? "view" : "trouble"))
    ) {
      const page = pageOf(report.path, site);
      if (report.type === "view") {
        this.#parts.records.addView(projectId, page, this.#personOf(request, `${projectId} ${dayOf()}`));
      } else {
        const trouble =
          report.type === "error" ? await this.#thrown(report, site) : describeRequest(report, site.tree);
        this.#add(request, site, trouble && { ...trouble, page });
      }
    }
    return new Response(null, { status: 204 });
  }

  /** For an answer of live's own backend. */
  async failed(request: Request, failure: FailedRequest, site: Watched): Promise<void> {
    const trouble = (await this.#isWithinRate(request, site, "trouble"))
      ? describeRequest(failure, site.tree)
      : undefined;
    const source = trouble?.kind === "function" ? `function:${failure.target.split("/")[3]}` : "backend";
    const logged =
      failure.status >= 500 &&
      this.#parts.databases.logs.lastError({ projectId: site.row.project_id, kind: "live" }, source);
    const [, file = "", line] = /(supabase\/functions\/[\w./-]+):(\d+)/.exec(logged || "") ?? [];
    const place = site.tree.files.has(file) && { file, line: Number(line) };
    this.#add(
      request,
      site,
      trouble && { ...trouble, ...place, ...(logged && { detail: logged.slice(0, 1000) }) },
    );
  }

  #add(request: Request, { row }: Watched, trouble: Described | undefined): void {
    if (trouble) {
      this.#parts.records.addTrouble(row.project_id, trouble, this.#personOf(request, row.project_id));
    }
  }

  /** Nothing for an error that no script of the site had a part in, such as a browser extension's. */
  async #thrown(
    { message, stack }: { message: string; stack: string },
    { row, tree, manifest }: Watched,
  ): Promise<Described | undefined> {
    const scriptAt = (url: string) => manifest?.files[URL.parse(url)?.pathname.slice(1) ?? ""];
    if (manifest && !stack.match(/https?:\/\/[^\s)]+?(?=:\d+:\d+)/g)?.some(scriptAt)) {
      return undefined;
    }
    const { file, line } = await mapBrowserStack(stack, {
      maxLines: 20,
      mapOf: (url) => this.#mapOf(row.project_id, scriptAt(url)?.hash),
      fileOf: (source) => projectFile(source, tree.files),
    });
    return { ...describeError(message, tree), file, line };
  }

  async #mapOf(projectId: string, hash: string | undefined): Promise<TraceMap | undefined> {
    const key = deployedFileKey(projectId, `${hash}.map`);
    const bytes = hash && !this.#maps.has(key) ? await this.#parts.blobs.get(key) : undefined;
    return (bytes ? this.#maps.set(key, new TraceMap(bytes.toString())) : this.#maps).get(key);
  }

  async #isWithinRate(request: Request, { row }: Watched, kind: keyof typeof MOST): Promise<boolean> {
    return (
      (await this.#parts.databases.rates.add(`${row.project_id} ${kind} ${addressOf(request)}`, 60, 1)) <=
      MOST[kind]
    );
  }

  #personOf(request: Request, scope: string): string {
    const known = `${scope} ${addressOf(request)} ${request.headers.get("user-agent")}`;
    return createHmac("sha256", this.#parts.serviceKey).update(known).digest("base64url").slice(0, 12);
  }
}
