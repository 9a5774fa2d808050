import type { Context } from "hono";
import type { Account } from "../../api/accounts.ts";
import { RequestError } from "../../platform/errors.ts";
import { publicAddresses, systemResolver } from "../../platform/public-address.ts";
import { projectNotFound } from "../../projects/projects.ts";
import { runNotFound } from "../../runs/record/records.ts";
import type { ApiServices } from "./api-services.ts";

const FOR_ANY_ACCOUNT =
  /^(GET \/v1\/(service|projects|accounts\/me(\/usage)?)|POST \/v1\/(scaffold|demo|sql\/check|projects\/import))$/;
const OWNED = /^\/v1\/(projects|runs)\/([^/]+)/;

/** The caller's account. The administrator has none. */
export function accountOf(context: Context): Account | undefined {
  return context.get("account");
}

/** Lets an account through to what it owns and no further, so a new route is closed to it by default. */
export async function checkAccess(
  context: Context,
  account: Account,
  { projects, records }: Pick<ApiServices, "projects" | "records">,
): Promise<void> {
  const { method, path } = context.req;
  if (FOR_ANY_ACCOUNT.test(`${method} ${path}`)) {
    return;
  }
  const [, kind, id = ""] = OWNED.exec(path) ?? [];
  if (!kind) {
    throw new RequestError(
      403,
      "admin_only",
      "This route takes the administrator's token, not an account's key.",
    );
  }
  const owned = await (kind === "runs" ? records.find(id) : projects.find(id));
  // The same answer as for one that doesn't exist.
  if (owned?.accountId !== account.id) {
    throw kind === "runs" ? runNotFound(id) : projectNotFound(id);
  }
}

/**
 * An account may point the service only at public HTTPS servers. The certificate is what holds if the
 * name is later made to resolve to a private address.
 */
export async function checkMayReach(
  context: Context,
  address: string,
  { policy }: Pick<ApiServices, "policy">,
): Promise<void> {
  if (!accountOf(context)) {
    return;
  }
  const url = URL.parse(address);
  const isPublic =
    url?.protocol === "https:" &&
    (await publicAddresses(url, policy.web.allowPrivate, systemResolver).then(Boolean, () => false));
  if (!isPublic) {
    throw new RequestError(
      400,
      "address_not_allowed",
      "Give the https:// URL of a server on the public internet.",
    );
  }
}
