import { z } from "zod";
import type { MailMessage, SignInName } from "../../api/backend.ts";
import type { ApiRequest } from "../api/gateway.ts";
import type { Guard } from "../api/guard.ts";
import type { Keys } from "../api/keys.ts";
import type { Query } from "../sql/database.ts";
import type { ProviderClient } from "./providers.ts";

/** How the app is set up, for one request. */
export type Site = {
  /** Where a mailed link goes first, and then. */
  apiUrl: string;
  redirectTo: string;
  /** Whether a new address must be confirmed by a link before it counts. */
  confirmsEmail: boolean;
  allowsGuests: boolean;
  providers?: Partial<Record<SignInName, ProviderClient | "stand-in">>;
  hasStandIns?: boolean;
  deliver(message: MailMessage): Promise<void>;
};

/** One request to Auth. */
export type AuthCall = {
  request: ApiRequest;
  body: Record<string, unknown>;
  keys: Keys;
  site: Site;
  guard: Guard;
  /** The address that it came from. The app's own server has none. */
  caller: string | undefined;
  isScratch: boolean;
  /** Delivered once the request has succeeded. */
  outbox: MailMessage[];
  transaction<Outcome>(work: (query: Query) => Promise<Outcome>): Promise<Outcome>;
};

export const emailSchema = z
  .string({ error: "An email address is required" })
  .trim()
  .toLowerCase()
  .max(255, "An email address is too long")
  .pipe(
    z.email({ pattern: z.regexes.html5Email, error: "Unable to validate email address: invalid format" }),
  );

/** It goes into every token, which a request's headers must be able to carry. */
export const metadataSchema = z
  .record(z.string(), z.unknown())
  .refine((data) => JSON.stringify(data).length <= 64_000, "User metadata may have 64,000 characters at most")
  .nullish();
