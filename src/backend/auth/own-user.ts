import { z } from "zod";
import { sql } from "../sql/database.ts";
import { AuthError, invalid } from "./auth-error.ts";
import { type AuthCall, emailSchema, metadataSchema } from "./call.ts";
import { codeMessage } from "./mailer.ts";
import { hashPassword, isSamePassword } from "./passwords.ts";
import { signedIn } from "./sessions.ts";
import { checkMayMail, hashOfCode, mailToken, newCode } from "./tokens.ts";
import { change, checkFree, merged, setEmail, setPassword, type User, withId } from "./users.ts";

const changeSchema = z.object({
  email: emailSchema.nullish().or(z.literal("")),
  password: z.string().nullish(),
  data: metadataSchema,
  nonce: z.string().nullish(),
});

export async function updateOwnUser(call: AuthCall): Promise<User> {
  const { user, sessionId, passwordHash: oldHash } = await signedIn(call);
  const { password, data, nonce, ...given } = changeSchema.parse(call.body);
  const email = given.email === user.email ? undefined : given.email;
  if (call.body.app_metadata) {
    throw new AuthError(403, "not_admin", "Updating app_metadata requires admin privileges");
  }
  if (password && user.is_anonymous && !email) {
    throw invalid("Updating password of an anonymous user without an email or phone is not allowed", 422);
  }
  const hash = password ? await hashPassword(call, password) : undefined;
  if (password && oldHash && (await isSamePassword(call, password, oldHash))) {
    throw new AuthError(422, "same_password", "New password should be different from the old password.");
  }
  metadataSchema.parse({ ...user.user_metadata, ...data });
  await (email && call.site.confirmsEmail && checkMayMail(call, email));
  return call.transaction(async (query) => {
    if (nonce) {
      const spent = await query(sql`update auth.users set reauthentication_token = '' where id = ${user.id}
        and reauthentication_token = ${hashOfCode(call, user.email, nonce)} and reauthentication_sent_at > now() - interval '1 hour' returning id`);
      if (spent.length === 0) {
        throw new AuthError(422, "reauthentication_not_valid", "Nonce has expired or is invalid");
      }
    }
    await (hash && setPassword(query, user.id, hash, sessionId));
    await (data && change(query, user.id, merged("raw_user_meta_data", data)));
    if (email && call.site.confirmsEmail) {
      await checkFree(query, email, user.id);
      await mailToken(call, query, user.id, "email_change", email);
    } else if (email) {
      await setEmail(query, user.id, email, false);
    }
    return (await withId(query, user.id)).user;
  });
}

export async function reauthenticate(call: AuthCall): Promise<object> {
  const { id, email } = (await signedIn(call)).user;
  if (!email) {
    throw invalid("Reauthentication requires the user to have an email or a phone number");
  }
  await checkMayMail(call, email);
  const code = newCode();
  const token = sql`reauthentication_token = ${hashOfCode(call, email, code)}, reauthentication_sent_at = now()`;
  await call.transaction((query) => change(query, id, token));
  call.outbox.push(codeMessage(email, code));
  return {};
}
