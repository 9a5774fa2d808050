import { randomUUID } from "node:crypto";
import { Fragment, type Query, sql } from "../sql/database.ts";
import { AuthError } from "./auth-error.ts";

type Metadata = Record<string, unknown>;

/** As the API shows a user. */
export type User = {
  id: string;
  email: string;
  phone: string;
  new_email?: string;
  email_confirmed_at?: string;
  app_metadata: Metadata;
  user_metadata: Metadata;
  is_anonymous: boolean;
};

export type Account = { user: User; passwordHash: string | null; isBanned: boolean };

export type NewUser = {
  id?: string;
  /** A user with none is a guest. */
  email?: string;
  passwordHash?: string;
  userMetadata?: Metadata | null;
  appMetadata?: Metadata | null;
};

const ACCOUNTS = `
  select encrypted_password as "passwordHash", coalesce(banned_until > now(), false) as "isBanned", jsonb_build_object(
      'app_metadata', coalesce(raw_app_meta_data, '{}'), 'user_metadata', coalesce(raw_user_meta_data, '{}'), 'identities', (
        select coalesce(jsonb_agg(to_jsonb(i) - 'provider_id' || jsonb_build_object('identity_id', i.id, 'id', provider_id)), '[]')
        from auth.identities i where user_id = u.id
    )) || jsonb_strip_nulls(jsonb_build_object(
      'id', id, 'aud', aud, 'role', role, 'email', coalesce(email, ''), 'phone', coalesce(phone, ''),
      'email_confirmed_at', email_confirmed_at, 'confirmed_at', confirmed_at, 'invited_at', invited_at,
      'confirmation_sent_at', confirmation_sent_at, 'recovery_sent_at', recovery_sent_at, 'last_sign_in_at', last_sign_in_at,
      'new_email', nullif(email_change, ''), 'email_change_sent_at', email_change_sent_at, 'banned_until', banned_until,
      'created_at', created_at, 'updated_at', updated_at, 'deleted_at', deleted_at, 'is_anonymous', is_anonymous
    )) as "user"
  from auth.users u`;
const BY_EMAIL = { provider: "email", providers: ["email"] };

export function emailExists(): AuthError {
  return new AuthError(422, "email_exists", "A user with this email address has already been registered");
}

export const accountsWhere = (query: Query, rest: string): Promise<Account[]> => query(`${ACCOUNTS} ${rest}`);

export async function withEmail(query: Query, email: string): Promise<Account | undefined> {
  return (await accountsWhere(query, sql`where email = ${email}`))[0];
}

export async function withId(query: Query, id: string): Promise<Account> {
  const [account] = await accountsWhere(query, sql`where id = ${id}`);
  if (!account) {
    throw new AuthError(404, "user_not_found", "User not found");
  }
  return account;
}

export async function checkFree(query: Query, email: string, id: string): Promise<void> {
  if (((await withEmail(query, email))?.user.id ?? id) !== id) {
    throw emailExists();
  }
}

/** `changes` is the list of an UPDATE. */
export async function change(query: Query, id: string, changes: string): Promise<void> {
  await query(sql`update auth.users set ${new Fragment(changes)}, updated_at = now() where id = ${id}`);
}

/** A key that is given as null is removed. */
export function merged(column: "raw_user_meta_data" | "raw_app_meta_data", given: Metadata): string {
  const name = new Fragment(column);
  return sql`${name} = (coalesce(${name}, '{}') || ${given}::jsonb) - array(select key from jsonb_each(${given}::jsonb) where value = 'null')`;
}

/** `email_verified` is true only once a mail to that address was answered, whatever the app is set to confirm. */
async function setIdentity(query: Query, id: string, email: string, isProven: boolean): Promise<void> {
  const data = { sub: id, email, email_verified: isProven, phone_verified: false };
  await query(sql`
    insert into auth.identities as known (provider_id, user_id, identity_data, provider, created_at, updated_at, last_sign_in_at)
    values (${id}, ${id}, ${data}, 'email', now(), now(), now())
    on conflict (provider_id, provider) do update set identity_data = known.identity_data || excluded.identity_data, updated_at = now()`);
}

/** As on Supabase, the row is made unconfirmed, so triggers see the same steps. Gives the id. */
export async function createUser(
  query: Query,
  { id = randomUUID(), email, passwordHash, userMetadata, appMetadata }: NewUser,
): Promise<string> {
  await (email && checkFree(query, email, id));
  await query(sql`
    insert into auth.users (id, email, encrypted_password, raw_user_meta_data, raw_app_meta_data, is_anonymous, aud, role)
    values (${id}, ${email}, ${passwordHash}, ${userMetadata ?? {}}, ${{ ...(email && BY_EMAIL), ...appMetadata }}, ${!email},
      'authenticated', 'authenticated')`);
  await (email && setIdentity(query, id, email, false));
  return id;
}

export async function confirm(
  query: Query,
  { id, email }: Pick<User, "id" | "email">,
  isProven: boolean,
): Promise<void> {
  await change(
    query,
    id,
    "email_confirmed_at = coalesce(email_confirmed_at, now()), confirmation_token = null",
  );
  await (isProven && setIdentity(query, id, email, true));
}

/** Links that were sent to the address before stop working. A guest becomes a user. */
export async function setEmail(query: Query, id: string, email: string, isProven: boolean): Promise<void> {
  await checkFree(query, email, id);
  await change(
    query,
    id,
    sql`email = ${email}, email_confirmed_at = now(), is_anonymous = false,
      raw_app_meta_data = ${BY_EMAIL}::jsonb || coalesce(raw_app_meta_data, '{}'), email_change = null,
      email_change_token_new = null, confirmation_token = null, recovery_token = null`,
  );
  await setIdentity(query, id, email, isProven);
}

/** Whoever knew the old one is signed out, and links that were mailed before stop working. */
export async function setPassword(
  query: Query,
  id: string,
  hash: string,
  keptSession?: string,
): Promise<void> {
  await change(
    query,
    id,
    sql`encrypted_password = ${hash}, recovery_token = null, email_change_token_new = null`,
  );
  await query(
    sql`delete from auth.sessions where user_id = ${id} and id is distinct from ${keptSession}::uuid`,
  );
}
