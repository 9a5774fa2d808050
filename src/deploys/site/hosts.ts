import { Resolver } from "node:dns/promises";
import { domainToASCII } from "node:url";
import { RequestError } from "../../platform/errors.ts";
import type { SiteRecord } from "../sites.ts";

const HOST = /^(?=.{4,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]([a-z0-9-]{0,61}[a-z0-9])$/;

/** A domain as DNS has it, from however it was typed. `own` are the service's hosts, which go with all under them. */
export function checkedDomain(typed: string, own: string[]): string {
  const bare = typed
    .trim()
    .replace(/^https?:\/\//i, "")
    .replace(/\.?\/?$/, "");
  const host = /[/:?#@]/.test(bare) ? "" : domainToASCII(bare);
  if (!HOST.test(host)) {
    throw new RequestError(
      400,
      "invalid_domain",
      "Give a domain such as www.example.com, with no path, port or wildcard.",
    );
  }
  if ([...own, "localhost"].some((name) => host === name || host.endsWith(`.${name}`))) {
    throw new RequestError(
      400,
      "own_host",
      `${host} is the service's own. To change the site's address there, change its name.`,
    );
  }
  return host;
}

/** Under the same scheme and port as the site's address by name. */
export function urlAt(host: string, siteUrl: string): string {
  return Object.assign(new URL(siteUrl), { hostname: host }).href;
}

export function mainUrlOf({ domains }: SiteRecord, siteUrl: string): string {
  const main = domains.find(({ hasArrived }) => hasArrived);
  return main ? urlAt(main.host, siteUrl) : siteUrl;
}

/** None for a name that DNS doesn't have yet. */
export async function addressesOf(
  host: string,
  resolver = new Resolver({ timeout: 2000, tries: 1 }),
): Promise<string[]> {
  const answers = await Promise.allSettled([resolver.resolve4(host), resolver.resolve6(host)]);
  return answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
}
