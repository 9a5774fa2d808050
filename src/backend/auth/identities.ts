import { randomUUID } from "node:crypto";
import type { SignInName } from "../../api/backend.ts";
import { type Query, sql } from "../sql/database.ts";
import { AuthError } from "./auth-error.ts";
import type { Person } from "./providers.ts";
import { type Account, change, confirm, createUser, merged, withEmail } from "./users.ts";

export async function userWithIdentity(
  query: Query,
  provider: SignInName,
  { id }: Person,
): Promise<string | undefined> {
  const rows = await query<{ id: string }>(
    sql`select user_id as id from auth.identities where provider = ${provider} and provider_id = ${id}`,
  );
  return rows[0]?.id;
}

/** Anyone may have signed up with an address that nobody confirmed, and would then share its owner's account. */
async function claim(query: Query, { user }: Account, provider: SignInName): Promise<string> {
  const { id, email } = user;
  if (!user.email_confirmed_at) {
    // Nobody has been signed in to it, so all that its maker could keep is the password.
    await change(query, id, "encrypted_password = null, recovery_token = null");
    await query(
      sql`delete from auth.identities where user_id = ${id}; delete from auth.sessions where user_id = ${id}`,
    );
    return id;
  }
  const proofs = await query(sql`select from auth.identities where user_id = ${id}
    and lower(identity_data ->> 'email') = ${email} and identity_data ->> 'email_verified' = 'true'`);
  if (proofs.length === 0) {
    const message = `An account has this address, which was never confirmed by mail, so it can't be joined with ${provider}. Sign in with its password, or reset that first.`;
    throw new AuthError(422, "email_exists", message);
  }
  return id;
}

/** The account of someone whom a provider has vouched for. It is found by their id there, or joined by a confirmed address, or made. */
export async function userFor(query: Query, provider: SignInName, person: Person): Promise<string> {
  const email = person.email?.toLowerCase();
  const details = Object.entries(person.details).filter(([, value]) => value !== null && value !== undefined);
  const data = {
    ...Object.fromEntries(details),
    sub: person.id,
    provider_id: person.id,
    email,
    email_verified: person.isVerified,
    phone_verified: false,
  };
  let id = await userWithIdentity(query, provider, person);
  if (!id) {
    if (!email || !person.isVerified) {
      throw new AuthError(
        422,
        "provider_email_needs_verification",
        `Confirm your email address with ${provider} first.`,
      );
    }
    const known = await withEmail(query, email);
    const appMetadata = { provider, providers: [provider] };
    id = known
      ? await claim(query, known, provider)
      : await createUser(query, { id: randomUUID(), email, userMetadata: data, appMetadata });
    await (known ?? query(sql`delete from auth.identities where user_id = ${id}`));
    await confirm(query, { id, email }, false);
  }
  await query(sql`insert into auth.identities (provider_id, user_id, identity_data, provider, created_at, updated_at, last_sign_in_at)
    values (${person.id}, ${id}, ${data}, ${provider}, now(), now(), now())
    on conflict (provider_id, provider) do update set identity_data = excluded.identity_data, updated_at = now(), last_sign_in_at = now()`);
  const used = await query<{ provider: string }>(
    sql`select provider from auth.identities where user_id = ${id} order by created_at`,
  );
  const providers = used.map((row) => row.provider);
  await change(
    query,
    id,
    `${merged("raw_user_meta_data", data)}, ${merged("raw_app_meta_data", { provider: providers[0], providers })}`,
  );
  return id;
}
