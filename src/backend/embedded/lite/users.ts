import { randomUUID } from "node:crypto";
import type { PGlite } from "@electric-sql/pglite";
import { z } from "zod";
import { AuthError } from "./auth-error.ts";

const metadata = z.record(z.string(), z.unknown());

export const attributesSchema = z.object({
  id: z.guid().optional(),
  email: z
    .email({ pattern: z.regexes.html5Email, error: "Unable to validate email address: invalid format" })
    .toLowerCase()
    .optional(),
  password: z.string().min(6, "Password should be at least 6 characters.").max(72).optional(),
  email_confirm: z.boolean().optional(),
  user_metadata: metadata.nullish(),
  app_metadata: metadata.nullish(),
  ban_duration: z
    .string()
    .regex(/^(none|(\d+(\.\d+)?(h|ms|m|s))+)$/)
    .optional(),
});

export type Attributes = z.infer<typeof attributesSchema>;
export type User = { id: string; email: string; email_confirmed_at?: string };

const AS_USER = `
  select jsonb_build_object('app_metadata', raw_app_meta_data, 'user_metadata', raw_user_meta_data, 'identities', (
      select coalesce(jsonb_agg(to_jsonb(i) - 'provider_id' || jsonb_build_object('identity_id', i.id, 'id', provider_id)), '[]')
      from auth.identities i where user_id = u.id
    )) || jsonb_strip_nulls(jsonb_build_object(
      'id', id, 'aud', aud, 'role', role, 'email', coalesce(email, ''), 'phone', coalesce(phone, ''),
      'email_confirmed_at', email_confirmed_at, 'confirmed_at', confirmed_at, 'invited_at', invited_at,
      'confirmation_sent_at', confirmation_sent_at, 'recovery_sent_at', recovery_sent_at, 'last_sign_in_at', last_sign_in_at,
      'new_email', nullif(email_change, ''), 'email_change_sent_at', email_change_sent_at, 'banned_until', banned_until, 'created_at', created_at, 'updated_at', updated_at, 'is_anonymous', is_anonymous
    )) as "user"
  from auth.users u`;
const HASH = "extensions.crypt($3, extensions.gen_salt('bf', $4::int))";

/** The rows of `auth.users`, for the parts of Supabase Auth that lite lacks. */
export class Users {
  readonly #postgres: PGlite;
  readonly #cost = Number(process.env.LITE_AUTH_BCRYPT_COST ?? 10);

  constructor(postgres: PGlite) {
    this.#postgres = postgres;
  }

  async page(limit: number, offset: number): Promise<{ users: User[]; total: number }> {
    const { rows } = await this.#postgres.query<{ total: number }>(
      "select count(*)::int as total from auth.users",
    );
    const users = await this.#select("order by created_at desc, id limit $1 offset $2", [limit, offset]);
    return { users, total: rows[0]?.total ?? 0 };
  }

  async withEmail(email: string): Promise<User | undefined> {
    return (await this.#select("where email = $1", [email]))[0];
  }

  async get(id: string): Promise<User> {
    const [user] = await this.#select("where id::text = lower($1)", [id]);
    if (!user) {
      throw new AuthError(404, "user_not_found", "User not found");
    }
    return user;
  }

  /** A user with no email is anonymous. */
  async create({
    id = randomUUID(),
    email,
    password,
    email_confirm,
    user_metadata,
    app_metadata,
  }: Attributes): Promise<User> {
    await this.#checkFree(email, id);
    const provider = email && { provider: "email", providers: ["email"] };
    await this.#postgres.transaction(async (transaction) => {
      await transaction.query(
        `insert into auth.users
           (id, email, encrypted_password, email_confirmed_at, raw_user_meta_data, raw_app_meta_data, is_anonymous, aud, role)
         values ($1, $2::text, ${HASH}, case when $5 then now() end, $6, $7, $2::text is null, 'authenticated', 'authenticated')`,
        [
          id,
          email,
          password,
          this.#cost,
          email_confirm,
          user_metadata ?? {},
          { ...provider, ...app_metadata },
        ],
      );
      if (email) {
        await transaction.query(
          `insert into auth.identities (provider_id, user_id, identity_data, provider, created_at, updated_at)
           values ($1::text, $1::uuid, $2, 'email', now(), now())`,
          [id, { sub: id, email, email_verified: false, phone_verified: false }],
        );
      }
    });
    return this.get(id);
  }

  async update(
    id: string,
    { email, password, email_confirm, user_metadata, app_metadata, ban_duration }: Attributes,
  ): Promise<User> {
    await this.get(id);
    await this.#checkFree(email, id);
    // A key that is set to null is removed.
    const merged = (column: string, given: string) =>
      `${column} = (coalesce(${column}, '{}') || ${given}::jsonb) - array(select key from jsonb_each(${given}::jsonb) where value = 'null')`;
    await this.#postgres.query(
      `update auth.users set email = coalesce($2, email), encrypted_password = coalesce(${HASH}, encrypted_password),
         email_confirmed_at = coalesce(email_confirmed_at, case when $5 then now() end),
         ${merged("raw_user_meta_data", "$6")}, ${merged("raw_app_meta_data", "$7")},
         banned_until = case when $8::text is null then banned_until else now() + nullif($8, 'none')::interval end,
         updated_at = now()
       where id = $1`,
      [id, email, password, this.#cost, email_confirm, user_metadata ?? {}, app_metadata ?? {}, ban_duration],
    );
    return this.get(id);
  }

  async remove(id: string): Promise<void> {
    await this.get(id);
    await this.#postgres.query("delete from auth.users where id = $1", [id]);
  }

  /** `kind` says which of the user's two one-time tokens it is. */
  async setToken(
    id: string,
    kind: "confirmation" | "recovery",
    tokenHash: string,
    isInvited: boolean,
  ): Promise<void> {
    await this.#postgres.query(
      `update auth.users set ${kind}_token = $2, ${kind}_sent_at = now(), invited_at = case when $3 then now() else invited_at end
       where id = $1`,
      [id, tokenHash, isInvited],
    );
  }

  /** The address changes when the token is used. */
  async offerEmail(id: string, email: string, tokenHash: string): Promise<void> {
    await this.#checkFree(email, id);
    await this.#postgres.query(
      "update auth.users set email_change = $2, email_change_token_new = $3, email_change_sent_at = now() where id = $1",
      [id, email, tokenHash],
    );
  }

  async #checkFree(email: string | undefined, id: string): Promise<void> {
    const other = email && (await this.withEmail(email));
    if (other && other.id !== id) {
      throw new AuthError(422, "email_exists", "A user with this email address has already been registered");
    }
  }

  async #select(rest: string, params: unknown[]): Promise<User[]> {
    return (await this.#postgres.query<{ user: User }>(`${AS_USER} ${rest}`, params)).rows.map(
      ({ user }) => user,
    );
  }
}
