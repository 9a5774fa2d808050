import ipaddr from "ipaddr.js";
import type { Actor } from "./session.ts";

/** What is counted, each for one address or one caller. `mails` is for the whole app. */
export type Rate =
  | "wrongPasswordsOfAddress"
  | "wrongPasswordsOfCaller"
  | "wrongCodesOfAddress"
  | "wrongCodesOfCaller"
  | "signUpsOfCaller"
  | "guestsOfCaller"
  | "mailsToAddress"
  | "mailsOfCaller"
  | "mails"
  | "bytesOfCaller";

/** An app's limits, as its APIs ask about them. With no `who`, as for the app's own server, nothing is counted. */
export interface Guard {
  timeoutOf(actor: Actor): number;
  /** Counts, and says whether that is still within the limit. */
  take(rate: Rate, who: string | undefined, amount?: number): Promise<boolean>;
  isSpent(rate: Rate, who: string | undefined): Promise<boolean>;
  /** Why there is no room for this many more bytes, if there is none. Otherwise they count as used. */
  claimRoom(kind: "rows" | "files", bytes: number): Promise<string | undefined>;
  /** A transaction that may have written has been committed. */
  wrote(): void;
}

/** For a check, which is one program that repeats itself on a database that is thrown away. */
export const UNGUARDED: Guard = {
  timeoutOf: (actor) => (actor === "owner" ? 60_000 : 10_000),
  take: async () => true,
  isSpent: async () => false,
  claimRoom: async () => undefined,
  wrote() {},
};

/** The preview port sets this header itself, so a visitor can't choose it. One caller has a whole IPv6 network. */
export function addressOf({ headers }: Pick<Request, "headers">): string | undefined {
  const address = headers.get("x-forwarded-for") ?? undefined;
  return address?.includes(":") && ipaddr.IPv6.isValid(address)
    ? ipaddr.IPv6.networkAddressFromCIDR(`${address}/64`).toString()
    : address;
}
