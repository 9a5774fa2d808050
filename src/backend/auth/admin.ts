// `supabase.auth.admin`. The caller has checked the secret key.
import { z } from "zod";
import { type ApiReply, jsonReply } from "../api/gateway.ts";
import { sql } from "../sql/database.ts";
import { AuthError } from "./auth-error.ts";
import { type AuthCall, emailSchema, metadataSchema } from "./call.ts";
import { linkMessage, linkTo, type Token } from "./mailer.ts";
import { hashPassword } from "./passwords.ts";
import { issueToken } from "./tokens.ts";
import {
  accountsWhere,
  change,
  checkFree,
  confirm,
  createUser,
  emailExists,
  merged,
  setEmail,
  setPassword,
  type User,
  withEmail,
  withId,
} from "./users.ts";

const attributesSchema = z.object({
  id: z.guid().optional(),
  email: emailSchema.optional(),
  password: z.string().optional(),
  password_hash: z
    .string()
    .regex(/^\$2[aby]\$\d\d\$[./\w]{53}$/, "Only a bcrypt hash can be given")
    .optional(),
  email_confirm: z.boolean().optional(),
  user_metadata: metadataSchema,
  app_metadata: metadataSchema,
  ban_duration: z
    .string()
    .regex(/^(none|(\d+(\.\d+)?(h|ms|m|s))+)$/, "invalid format for ban duration")
    .optional(),
});
const linkSchema = z.object({
  type: z.enum(["signup", "invite", "magiclink", "recovery", "email_change_current", "email_change_new"]),
  email: emailSchema,
  new_email: emailSchema.optional(),
  password: z.string().optional(),
  data: metadataSchema,
});
const count = z.coerce.number().int().min(1).max(1_000_000);

function idIn({ request }: AuthCall): string {
  const id = z.guid().safeParse(request.url.pathname.split("/").at(-1)).data;
  if (!id) {
    throw new AuthError(404, "validation_failed", "user_id must be an UUID");
  }
  return id;
}

export async function listUsers({ request, transaction }: AuthCall): Promise<ApiReply> {
  const { searchParams } = request.url;
  const page = count.parse(searchParams.get("page") || 1);
  const size = Math.min(1000, count.parse(searchParams.get("per_page") || 50));
  const { total, accounts } = await transaction(async (query) => ({
    total: (await query<{ total: number }>("select count(*) as total from auth.users"))[0]?.total ?? 0,
    accounts: await accountsWhere(
      query,
      `order by created_at desc, id limit ${size} offset ${(page - 1) * size}`,
    ),
  }));
  const last = Math.max(1, Math.ceil(total / size));
  const link = (number: number, rel: string) =>
    `</admin/users?page=${number}&per_page=${size}>; rel="${rel}"`;
  const links = [...(page < last ? [link(page + 1, "next")] : []), link(last, "last")];
  const headers = { "x-total-count": String(total), link: links.join(", ") };
  return jsonReply({ users: accounts.map(({ user }) => user), aud: "authenticated" }, 200, headers);
}

export async function getUser(call: AuthCall): Promise<User> {
  return (await call.transaction((query) => withId(query, idIn(call)))).user;
}

export async function saveUser(call: AuthCall): Promise<User> {
  const isNew = call.request.method === "POST";
  const given = (isNew ? attributesSchema.required({ email: true }) : attributesSchema).parse(call.body);
  const { email, user_metadata: userMetadata, app_metadata: appMetadata, ban_duration: ban } = given;
  const passwordHash = given.password ? await hashPassword(call, given.password) : given.password_hash;
  return call.transaction(async (query) => {
    const id = isNew
      ? await createUser(query, { id: given.id, email, passwordHash, userMetadata, appMetadata })
      : idIn(call);
    const { user } = await withId(query, id);
    if (!isNew) {
      await (email && email !== user.email && setEmail(query, id, email, false));
      await (passwordHash && setPassword(query, id, passwordHash));
      await (userMetadata && change(query, id, merged("raw_user_meta_data", userMetadata)));
      await (appMetadata && change(query, id, merged("raw_app_meta_data", appMetadata)));
    }
    await (given.email_confirm && confirm(query, user, false));
    await (ban && change(query, id, sql`banned_until = now() + nullif(${ban}, 'none')::interval`));
    return (await withId(query, id)).user;
  });
}

export async function deleteUser(call: AuthCall): Promise<object> {
  await call.transaction(async (query) => {
    const { id } = (await withId(query, idIn(call))).user;
    await query(
      call.body.should_soft_delete === true
        ? sql`update auth.users set deleted_at = now(), email = md5(id::text), encrypted_password = null, confirmation_token = null,
            recovery_token = null, email_change_token_new = null, raw_user_meta_data = '{}', raw_app_meta_data = '{}' where id = ${id};
          delete from auth.identities where user_id = ${id}; delete from auth.sessions where user_id = ${id}`
        : sql`delete from auth.users where id = ${id}`,
    );
  });
  return {};
}

/** Makes the user if need be, and a one-time token. */
async function newToken(call: AuthCall, body: object): Promise<{ user: User; token: Token }> {
  const { type: asked, email, new_email, password, data } = linkSchema.parse(body);
  const type = asked === "email_change_current" || asked === "email_change_new" ? "email_change" : asked;
  const passwordHash = password ? await hashPassword(call, password) : undefined;
  return call.transaction(async (query) => {
    const found = (await withEmail(query, email))?.user;
    if (!found && (type === "recovery" || type === "email_change")) {
      throw new AuthError(404, "user_not_found", "User with this email not found");
    }
    if (found?.email_confirmed_at && (type === "signup" || type === "invite")) {
      throw emailExists();
    }
    const id = found?.id ?? (await createUser(query, { email, passwordHash, userMetadata: data }));
    const to = type === "email_change" ? emailSchema.parse(new_email) : email;
    await checkFree(query, to, id);
    // Whoever tried this address before must not keep a way in.
    await (found &&
      (type === "signup" || type === "invite") &&
      change(query, id, sql`encrypted_password = ${passwordHash}`));
    const token = await issueToken(call, query, id, type, to);
    return { token, user: (await withId(query, id)).user };
  });
}

export async function invite(call: AuthCall): Promise<User> {
  if (await call.guard.isSpent("mails", "app")) {
    throw new AuthError(429, "over_email_send_rate_limit", "email rate limit exceeded");
  }
  const { user, token } = await newToken(call, { ...call.body, type: "invite" });
  call.outbox.push(linkMessage(call.site, token));
  return user;
}

export async function generateLink(call: AuthCall): Promise<object> {
  const { user, token } = await newToken(call, call.body);
  const link = { action_link: linkTo(call.site, token), email_otp: token.code, hashed_token: token.hash };
  return { ...user, ...link, verification_type: call.body.type, redirect_to: call.site.redirectTo };
}
