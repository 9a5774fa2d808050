import type { Databases } from "../backend/databases.ts";
import type { Environment } from "../backend/environments/environments.ts";
import { codeHas } from "../backend/hosted/auth-offer.ts";
import type { Tree } from "../projects/tree.ts";

export const SET_SMTP = "Add a mail server under Database > Live > Settings.";

export type MailState = { canSend: boolean; confirmsEmail: boolean };

/** Nothing for a pasted project, whose settings can't be read. */
export async function mailStateOf(
  live: Environment,
  { mail, hosted }: Pick<Databases, "mail" | "hosted">,
): Promise<MailState | undefined> {
  switch (live.connection.mode) {
    case "embedded":
      return { canSend: mail.canSend(live), confirmsEmail: mail.confirmsEmail(live) };
    case "oauth":
      // The app's own server is sent there with the publish.
      return mail.ownServerOf(live)
        ? { canSend: true, confirmsEmail: true }
        : hosted.remoteOf(live.projectId, live.connection).mail();
    case "paste":
      return undefined;
  }
}

/** What an app's users will meet if live can't mail them. */
export function mailWarning(tree: Tree, live: Environment, state: MailState | undefined): string | undefined {
  if (
    state?.canSend !== false ||
    !codeHas(tree, ".signUp(", "signInWithOtp", "resetPasswordForEmail", "inviteUserByEmail")
  ) {
    return undefined;
  }
  if (live.connection.mode === "oauth") {
    const effect = state.confirmsEmail
      ? "no visitor can finish signing up or reset a password"
      : "no visitor can reset a password";
    return `Your Supabase project mails only the members of its organization, so ${effect}. ${SET_SMTP}`;
  }
  return `The live app can't send mail. Password resets and sign-in links will wait in your inbox, and nobody's address is checked. ${SET_SMTP}`;
}
