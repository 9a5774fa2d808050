import type { Context } from "hono";
import { RequestError } from "../../platform/errors.ts";
import { publicAddresses, systemResolver } from "../../platform/public-address.ts";
import type { ApiServices } from "./api-services.ts";
import { isAdmin } from "./person.ts";

/**
 * An account may point the service only at public HTTPS servers. The certificate is what holds if the
 * name is later made to resolve to a private address.
 */
export async function checkMayReach(
  context: Context,
  address: string,
  { policy }: Pick<ApiServices, "policy">,
): Promise<void> {
  if (isAdmin(context)) {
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
