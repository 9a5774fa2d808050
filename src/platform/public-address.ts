import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { Refusal } from "./errors.ts";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

export const systemResolver: Resolver = (hostname) => lookup(hostname, { all: true });

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

function isAllowed(text: string, allowPrivate: string[]): boolean {
  // An IPv4 address can also be written inside an IPv6 one.
  const address = ipaddr.process(text);
  const listed = allowPrivate.flatMap((entry) => {
    const range = isIP(entry) ? `${entry}/${isIP(entry) === 4 ? 32 : 128}` : entry;
    return ipaddr.isValidCIDR(range) ? [ipaddr.parseCIDR(range)] : [];
  });
  const isPublic = address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6));
  return isPublic || listed.some((range) => range[0].kind() === address.kind() && address.match(range));
}

/** The addresses to connect to. All must be public, or listed by the operator as a host, address or range. */
export async function publicAddresses(
  url: URL,
  allowPrivate: string[],
  resolve: Resolver,
): Promise<LookupAddress[]> {
  const hostname = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = isIP(hostname)
    ? [{ address: hostname, family: isIP(hostname) }]
    : await resolve(hostname);
  const isListed = allowPrivate.some((entry) => [hostname, url.host].includes(entry.toLowerCase()));
  if (!isListed && !addresses.every(({ address }) => isAllowed(address, allowPrivate))) {
    throw new Refusal(
      `${url.host} is a private or local address. Only the operator can allow it, in web.json.`,
    );
  }
  return addresses;
}
