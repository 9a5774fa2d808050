// A publish from top to bottom: build, rehearse, and then switch or hold.
import type { Hold } from "../api/deploys.ts";
import { NotApplied } from "../backend/backend.ts";
import { type Connection, isSameDatabase } from "../backend/environments/environments.ts";
import { FileRefused } from "../backend/sql/apply.ts";
import type { Captured } from "../browser/page-capture.ts";
import type { SiteManifest } from "../edge/site.ts";
import { messageOf, RequestError } from "../platform/errors.ts";
import type { Blobs } from "../platform/store/blobs.ts";
import { isConnectionFault } from "../platform/store/database.ts";
import type { Locks } from "../platform/store/turns.ts";
import type { App } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import type { Previews } from "../preview/previews.ts";
import type { Project, Projects } from "../projects/projects.ts";
import { builtSite } from "./built-site.ts";
import type { DeployRow } from "./deploy-records.ts";
import { type Consent, standing } from "./holds.ts";
import { nextConnection } from "./live-data.ts";
import type { LiveSites } from "./live-site.ts";
import { deployedFileKey } from "./local-target.ts";
import { migrationFailed, type RehearsalParts, rehearse } from "./rehearse.ts";
import { sharedSite } from "./sharing/shared-site.ts";
import { mainUrlOf } from "./site/hosts.ts";
import { resumeSwitches, type SwitchParts, SwitchUnfinished, switchTo } from "./switch.ts";
import { type Packed, packSite } from "./target.ts";

export type PublishParts = SwitchParts &
  RehearsalParts & {
    locks: Locks;
    projects: Projects;
    previews: Previews;
    liveSites: LiveSites;
    blobs: Blobs;
    /** Whether every gate passed on this very commit. */
    isVerified(project: Project, commit: string): Promise<boolean>;
    redact(text: string): string;
  };

/** An app with a server has neither. */
type Built = { site?: Site; packed?: Packed };
type Attempt = { project: Project; row: DeployRow; built?: Built; consent: Consent; signal: AbortSignal };

/** Nothing else publishes or restores live meanwhile, so what was rehearsed is what is switched. */
export function inPublishTurn<Outcome>(
  project: Project,
  { locks }: Pick<PublishParts, "locks">,
  work: () => Promise<Outcome>,
): Promise<Outcome> {
  return locks.take(`deploy ${project.id}`, work);
}

function backendSettings({ backend }: App): Record<string, string> {
  return {
    ...(backend && { SUPABASE_ANON_KEY: backend.anonKey }),
    ...(backend?.kind === "hosted" && { SUPABASE_URL: backend.url }),
  };
}

/** Builds the commit for live's backend and variables, and stores it on its target. */
async function buildAndUpload(
  project: Project,
  row: DeployRow,
  signal: AbortSignal,
  parts: PublishParts,
): Promise<Built> {
  const { databases, liveSites, previews, targets, sites, records } = parts;
  const connection = await nextConnection(project.id, databases);
  // With no values in force, it gets those that are set now.
  const live = { ...(await databases.environments.of(project.id, "live")), connection, values: null };
  const app = await liveSites.appFor(project, live, row.commit);
  const built = await previews.buildForProduction(app, { env: backendSettings(app), signal });
  const packed = built.kind === "static" ? packSite(built, app.tree) : undefined;
  const manifest: SiteManifest | null = packed?.manifest ?? null;
  const uploaded_files = await targets[row.target].upload(
    await sites.of(project),
    row.id,
    manifest,
    packed?.byHash ?? new Map(),
  );
  await records.update(row.id, {
    manifest: JSON.stringify(manifest),
    connection: JSON.stringify(connection),
    uploaded_files,
  });
  const maps = built.kind === "static" ? built.maps : new Map<string, Buffer>();
  for (const [path, map] of maps) {
    await parts.blobs.put(deployedFileKey(project.id, `${manifest?.files[path]?.hash}.map`), map);
  }
  return { packed, site: packed && builtSite(packed, maps, app) };
}

export const pictureKey = ({ project_id, id }: DeployRow): string =>
  deployedFileKey(project_id, `${id}.picture`);

/** Adds the pages that the rehearsal saw to the deploy. One that is held gets them too, since it may be confirmed. */
async function addPages(
  { project, row, built }: Attempt,
  captured: Captured,
  parts: PublishParts,
): Promise<void> {
  const { sites, targets, records, blobs } = parts;
  const [site, target] = [await sites.of(project), targets[row.target]];
  const { origin } = new URL(mainUrlOf(site, target.url(site)));
  const tree = await project.repository.tree(row.commit);
  const { sharing, picture, added } =
    sharedSite(built?.packed, { captured, origin, tree, title: project.title }) ?? {};
  await (picture && blobs.put(pictureKey(row), picture));
  const uploaded = added ? await target.upload(site, row.id, added.manifest, added.byHash) : 0;
  await records.note(row.id, {
    uploaded_files: row.uploaded_files + uploaded,
    sharing: JSON.stringify(sharing ?? null),
    ...(added && { manifest: JSON.stringify(added.manifest) }),
  });
}

async function holdsOf(attempt: Attempt, parts: PublishParts): Promise<Hold[]> {
  const { project, row, built, consent, signal } = attempt;
  const { records, redact } = parts;
  const live = [await records.live(project.id, "local"), await records.live(project.id, "cloudflare")];
  const treeOf = ({ commit }: DeployRow) => project.repository.tree(commit);
  const candidate = {
    ...{ project, site: built?.site, captures: built !== undefined, signal },
    tree: await treeOf(row),
    connection: row.connection as Connection,
    copiesData: row.copies_data,
    isVerified: await parts.isVerified(project, row.commit),
    published: await Promise.all(live.flatMap((each) => (each ? treeOf(each) : []))),
  };
  const { holds, rehearsal, check, captured } = await rehearse(candidate, parts);
  await (captured && addPages(attempt, captured, parts));
  const masked = (value: object) =>
    JSON.stringify(value, (_key, part) => (typeof part === "string" ? redact(part) : part));
  await records.note(row.id, { rehearsal: masked(rehearsal), check: masked(check) });
  return JSON.parse(masked(standing(holds, consent)));
}

/** Gives why it isn't live, if it isn't. Live's rows may refuse a migration that their copy took a moment before. */
async function goLive({ project, row }: Attempt, parts: PublishParts): Promise<Hold[]> {
  try {
    await switchTo(project, (await parts.records.find(row.id)) ?? row, parts);
    return [];
  } catch (error) {
    if (error instanceof NotApplied && error.code === "migration_failed") {
      return [{ kind: "migration_failed", message: error.message }];
    }
    return error instanceof FileRefused ? [migrationFailed(error)] : Promise.reject(error);
  }
}

export async function publish(
  id: string,
  signal: AbortSignal,
  parts: PublishParts,
): Promise<"done" | "again"> {
  const { records, projects, redact } = parts;
  const queued = await records.find(id);
  if (queued?.status !== "building") {
    return "done";
  }
  try {
    const project = await projects.get(queued.project_id);
    await resumeSwitches(project, parts);
    const built =
      (await records.find(id))?.status === "building"
        ? await buildAndUpload(project, queued, signal, parts)
        : undefined;
    await inPublishTurn(project, parts, async () => {
      const row = await records.find(id);
      if (row?.status !== "building") {
        return;
      }
      const attempt = {
        project,
        row,
        built,
        signal,
        consent: { confirm: row.is_confirmed, holdIfBroken: row.holds_if_broken },
      };
      // Nodes build side by side.
      const isLate = ((await records.live(project.id, row.target))?.position ?? 0) > row.position;
      const found: Hold[] = isLate
        ? [{ kind: "superseded", message: "A later deploy went live first." }]
        : await holdsOf(attempt, parts);
      signal.throwIfAborted();
      const holds = found.length > 0 ? found : await goLive(attempt, parts);
      await (holds.length > 0 && records.update(id, { status: "succeeded", held: JSON.stringify(holds) }));
    });
  } catch (error) {
    if (signal.aborted || isConnectionFault(error)) {
      return "again";
    }
    // One that is half switched stays `building` until it has been finished.
    if (!(error instanceof SwitchUnfinished)) {
      await records.update(id, { status: "failed", error: redact(messageOf(error)).replaceAll("\0", "") });
    }
  }
  parts.databases.environments.changed();
  return "done";
}

/** Rehearsed like a publish, unless the owner has confirmed it: then it is the quickest way out of a bad version. */
export function rollBack(
  project: Project,
  row: DeployRow,
  confirm: boolean,
  signal: AbortSignal,
  parts: PublishParts,
): Promise<void> {
  const { databases, records } = parts;
  return inPublishTurn(project, parts, async () => {
    await resumeSwitches(project, parts);
    const live = await databases.environments.of(project.id, "live");
    const usable = [
      await nextConnection(project.id, databases),
      ...(live.isPublished ? [live.connection] : []),
    ];
    if (!usable.some((connection) => isSameDatabase(connection, row.connection as Connection))) {
      const message = `This deploy was built for another database than live's. Publish its commit ${row.commit.slice(0, 7)} again.`;
      throw new RequestError(409, "earlier_database", message);
    }
    const attempt = { project, row, signal, consent: { confirm: false, holdIfBroken: true } };
    const found = confirm ? [] : await holdsOf(attempt, parts);
    const holds =
      found.length > 0
        ? found
        : await goLive(attempt, parts).catch((error) => {
            const message = `The migrations are applied, and the rest follows as soon as it can: ${messageOf(error)}`;
            throw error instanceof SwitchUnfinished
              ? new RequestError(502, "publish_unfinished", message)
              : error;
          });
    if (holds.length > 0) {
      await records.note(row.id, { held: JSON.stringify(holds) });
      const way = holds.some(({ kind }) => kind === "migration_failed")
        ? ""
        : ' Send "confirm": true to put it live all the same.';
      throw new RequestError(
        409,
        "deploy_held",
        `Nothing was changed. ${holds.map(({ message }) => message).join(" ")}${way}`,
      );
    }
  });
}
