import type { Domain, SiteChange, SiteInfo } from "../../api/site.ts";
import { lockOf } from "../../edge/lock.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import { nextConnection } from "../live-data.ts";
import { mailStateOf, mailWarning } from "../mail-warning.ts";
import { inPublishTurn, type PublishParts } from "../publish.ts";
import type { SiteRecord } from "../sites.ts";
import type { Target } from "../target.ts";
import { pointAuthAtSite } from "./hosted-auth.ts";
import { addressesOf, checkedDomain, mainUrlOf, urlAt } from "./hosts.ts";

/** `ownHosts` are the service's: the API's, the previews' and the Worker's. */
type Parts = PublishParts & { ownHosts: string[] };

/** A site's name, domains and password, as its owner sees and changes them. They hold at once, with no publish. */
export class SiteSettings {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async of(project: Project): Promise<SiteInfo> {
    const { sites, records, targets, databases } = this.#parts;
    const [latest] = await records.promoted(project.id);
    const target = targets[latest?.target ?? "local"];
    const domains = await this.#domains(project, target);
    const site = await sites.of(project);
    const live = {
      ...(await databases.environments.of(project.id, "live")),
      connection: await nextConnection(project.id, databases),
    };
    // The publish itself says so if Supabase doesn't answer.
    const mail = await mailStateOf(live, databases).catch((error) =>
      error instanceof RequestError ? undefined : Promise.reject(error),
    );
    const warning = mailWarning(await treeAt(project, await project.repository.head()), live, mail);
    return {
      name: site.labels[0] ?? site.name,
      url: target.url(site),
      mainUrl: mainUrlOf(site, target.url(site)),
      domains,
      access: site.lock ? "password" : "public",
      status: !latest ? "unpublished" : site.isOffline ? "offline" : "live",
      warnings: warning ? [{ kind: "no_mail", message: warning }] : [],
    };
  }

  change(project: Project, { name, access, password }: SiteChange): Promise<SiteInfo> {
    const { sites, addresses, ownHosts } = this.#parts;
    return this.#changing(project, async (site) => {
      if (password ? access === "public" : access === "password" && !site.lock) {
        throw new RequestError(
          400,
          "invalid_request",
          'Send a "password" with "access": "password", and none with "public".',
        );
      }
      if (name && ownHosts.includes(new URL(addresses.url(name)).hostname)) {
        throw new RequestError(409, "host_taken", `${name} is the service's own name. Pick another.`);
      }
      await (name && name !== (site.labels[0] ?? site.name) && sites.addHost(site, name));
      await ((password || access === "public") &&
        sites.setLock(project.id, password ? await lockOf(password) : null));
    });
  }

  addDomain(project: Project, typed: string): Promise<SiteInfo> {
    const host = checkedDomain(typed, this.#parts.ownHosts);
    return this.#changing(project, (site) => this.#parts.sites.addHost(site, host));
  }

  async removeDomain(project: Project, typed: string): Promise<void> {
    const host = checkedDomain(typed, []);
    await this.#changing(project, () => this.#parts.sites.removeHost(project.id, host));
  }

  async #changing(project: Project, work: (site: SiteRecord) => Promise<unknown>): Promise<SiteInfo> {
    await inPublishTurn(project, this.#parts, async () => {
      await work(await this.#parts.sites.of(project));
      await this.#tellOthers(project);
    });
    return this.of(project);
  }

  async #tellOthers(project: Project): Promise<void> {
    const { sites, records, targets, databases } = this.#parts;
    databases.environments.changed();
    const site = await sites.of(project);
    for (const target of await records.targetsOf(project.id)) {
      await targets[target].configure(site);
    }
    const [[published], live] = [
      await records.promoted(project.id),
      await databases.environments.of(project.id, "live"),
    ];
    if (published && live.connection.mode === "oauth") {
      await pointAuthAtSite(project, published, this.#parts).catch((error) =>
        databases.logs.add(live, {
          source: "backend",
          level: "error",
          message: `Supabase's sign-in settings were not updated: ${messageOf(error)}`,
        }),
      );
    }
  }

  async #domains(project: Project, target: Target): Promise<Domain[]> {
    const site = await this.#parts.sites.of(project);
    // The name that is for good, so that a new one breaks no record.
    const home = target.url({ ...site, labels: [] });
    const value = new URL(home).hostname;
    const addresses =
      site.domains.length === 0 || value.endsWith(".localhost") ? [] : await addressesOf(value);
    const domains = await Promise.all(
      site.domains.map(async ({ host, hasArrived }): Promise<Domain> => {
        const theirs = hasArrived || addresses.length === 0 ? [] : await addressesOf(host);
        const isHere = theirs.some((address) => addresses.includes(address));
        await (isHere && this.#parts.sites.noteArrival(host));
        return {
          host,
          url: urlAt(host, home),
          record: { type: "CNAME", name: host, value },
          addresses,
          hasArrived: hasArrived || isHere,
        };
      }),
    );
    await (domains.some(({ hasArrived }, index) => hasArrived !== site.domains[index]?.hasArrived) &&
      this.#tellOthers(project));
    return domains;
  }
}
