import type { AuthChange, AuthSettings } from "../../api/backend.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import type { Databases } from "../databases.ts";
import type { Environment } from "../environments/environments.ts";
import type { Mail } from "./mail.ts";

export function authSettingsOf(environment: Environment, mail: Mail): AuthSettings {
  const own = mail.ownServerOf(environment);
  return {
    confirmEmail: mail.confirmsEmail(environment),
    guests: environment.guests,
    sendsMail: mail.canSend(environment),
    smtp: own ? { host: new URL(own.url).host, from: own.from } : null,
  };
}

export async function changeAuth(
  environment: Environment,
  { smtp, ...rest }: AuthChange,
  { environments, mail, hosted }: Pick<Databases, "environments" | "mail" | "hosted">,
): Promise<AuthSettings> {
  const { projectId, kind, connection } = environment;
  if (smtp && kind === "preview") {
    throw new RequestError(
      400,
      "preview_sends_no_mail",
      "The preview's mail always stays in its inbox. Set the mail server with ?env=live.",
    );
  }
  const { mailsPerHour: _raised, ...limits } = environment.limits;
  // A limit that was raised for its own server does not hold for the service's.
  const change = {
    ...rest,
    ...(smtp && { smtp: mail.seal(projectId, smtp) }),
    ...(smtp === null && { smtp, limits }),
  };
  const changed = { ...environment, ...change };
  if (rest.confirmEmail === false && mail.canSend(changed)) {
    throw new RequestError(
      409,
      "confirmation_required",
      "Live can send mail, so it confirms addresses. Otherwise anyone could sign up with someone else's.",
    );
  }
  if (smtp) {
    await mail.tryServer(projectId, smtp).catch((error) => {
      throw new RequestError(
        400,
        "smtp_failed",
        `The mail server could not be used, and was not stored: ${messageOf(error).slice(0, 300)}`,
      );
    });
    await (connection.mode === "oauth" && hosted.remoteOf(projectId, connection).useSmtp(smtp));
  }
  await environments.change(environment, change);
  return authSettingsOf(changed, mail);
}
