import type { AppLimits, LimitsAndUse } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Databases } from "../databases.ts";
import { hasDatabase } from "../environments/app-databases.ts";
import type { Environment } from "../environments/environments.ts";

type Parts = Pick<Databases, "environments" | "databases" | "usage" | "mail">;

export async function limitsOf(
  environment: Environment,
  defaults: AppLimits,
  { databases, usage }: Parts,
): Promise<LimitsAndUse> {
  const use = hasDatabase(environment)
    ? (await databases.served(environment).guard.measure()).use
    : { rowBytes: 0, fileBytes: 0 };
  const account = await usage.ofAccount(environment);
  return {
    limits: { ...defaults, ...environment.limits },
    use,
    account: account ? { bytes: account.others + use.rowBytes + use.fileBytes, limit: account.limit } : null,
  };
}

/** An account's sizes stay within its own limit, whatever it sets here. How much the operator's mail server sends is not its to raise. */
export async function changeLimits(
  environment: Environment,
  { limits, isOperator }: { limits: Partial<AppLimits>; isOperator: boolean },
  defaults: AppLimits,
  parts: Parts,
): Promise<LimitsAndUse> {
  const allowed = environment.limits.mailsPerHour ?? defaults.mailsPerHour;
  if (!isOperator && !environment.smtp && (limits.mailsPerHour ?? 0) > allowed) {
    throw new RequestError(
      403,
      "own_mail_server_needed",
      `To send more than ${allowed} messages an hour, give the app a mail server of its own.`,
    );
  }
  const changed = { ...environment, limits: { ...environment.limits, ...limits } };
  await parts.environments.change(environment, { limits: changed.limits });
  return limitsOf(changed, defaults, parts);
}
