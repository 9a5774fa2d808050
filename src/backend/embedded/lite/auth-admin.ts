import { hash, randomInt } from "node:crypto";
import { z } from "zod";
import { AuthError } from "./auth-error.ts";
import type { Mailer } from "./mailer.ts";
import { attributesSchema, type Users } from "./users.ts";

const linkSchema = z.object({
  type: z.enum(["signup", "invite", "magiclink", "recovery", "email_change_current", "email_change_new"]),
  new_email: attributesSchema.shape.email,
  email: attributesSchema.shape.email.unwrap(),
  password: attributesSchema.shape.password,
  data: attributesSchema.shape.user_metadata,
});
const count = z.coerce.number().int().min(1).max(1_000_000);

type Parts = { users: Users; mailer: Mailer; redirectTo: string };

/** Makes the user if need be, and a one-time token as lite makes them. */
async function newToken(users: Users, given: unknown) {
  const { type: asked, email, new_email, password, data } = linkSchema.parse(given);
  const type =
    asked === "email_change_current" || asked === "email_change_new" ? ("email_change" as const) : asked;
  const found = await users.withEmail(email);
  const isFirst = type === "signup" || type === "invite";
  if (!found && (type === "recovery" || type === "email_change")) {
    throw new AuthError(404, "user_not_found", "User with this email not found");
  }
  if (found?.email_confirmed_at && isFirst) {
    throw new AuthError(422, "email_exists", "A user with this email address has already been registered");
  }
  const { id } = found ?? (await users.create({ email, password, user_metadata: data }));
  const code = String(randomInt(1_000_000)).padStart(6, "0");
  const tokenHash = hash("sha256", email + code);
  await (type === "email_change"
    ? users.offerEmail(id, linkSchema.shape.email.parse(new_email), tokenHash)
    : users.setToken(id, isFirst ? "confirmation" : "recovery", tokenHash, type === "invite"));
  return { type, asked, user: await users.get(id), code, tokenHash };
}

async function listUsers(users: Users, { searchParams }: URL): Promise<Response> {
  const page = count.parse(searchParams.get("page") || 1);
  const size = Math.min(1000, count.parse(searchParams.get("per_page") || 50));
  const { total, ...list } = await users.page(size, (page - 1) * size);
  const last = Math.max(1, Math.ceil(total / size));
  const link = (number: number, rel: string) =>
    `</admin/users?page=${number}&per_page=${size}>; rel="${rel}"`;
  const links = [...(page < last ? [link(page + 1, "next")] : []), link(last, "last")];
  return Response.json(
    { ...list, aud: "authenticated" },
    { headers: { "x-total-count": String(total), link: links.join(", ") } },
  );
}

/** `supabase.auth.admin`, which lite lacks. The caller has checked the secret key. Nothing for another route. */
export async function fetchAdmin(
  { users, mailer, redirectTo }: Parts,
  { url, method }: Request,
  body: object,
): Promise<Response | undefined> {
  const address = new URL(url);
  const [, path, id = ""] = /^\/auth\/v1\/(admin\/users\/(?=(.+))|.*)/.exec(address.pathname) ?? [];
  switch (`${method} ${path}`) {
    case "GET admin/users":
      return listUsers(users, address);
    case "POST admin/users":
      return Response.json(await users.create(attributesSchema.required({ email: true }).parse(body)));
    case "GET admin/users/":
      return Response.json(await users.get(id));
    case "PUT admin/users/":
      return Response.json(await users.update(id, attributesSchema.parse(body)));
    case "DELETE admin/users/":
      await users.remove(id);
      return Response.json({});
    case "POST invite": {
      const { user, code, tokenHash } = await newToken(users, { ...body, type: "invite" });
      mailer.send("invite", user.email, tokenHash, code);
      return Response.json(user);
    }
    case "POST admin/generate_link": {
      const { type, asked, user, code, tokenHash } = await newToken(users, body);
      const link = { action_link: mailer.linkTo(type, tokenHash), email_otp: code, hashed_token: tokenHash };
      return Response.json({ ...user, ...link, verification_type: asked, redirect_to: redirectTo });
    }
    default:
      return undefined;
  }
}
