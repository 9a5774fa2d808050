import type { AppUser, RowsQuery, StoredFile } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import { literal } from "../../rls/sql/quote.ts";
import type { Backend } from "../backend.ts";

type Source = Pick<Backend, "query">;
type Page = Omit<RowsQuery, "sort">;

const USER = `id, email, created_at as "createdAt", last_sign_in_at as "lastSignInAt",
  email_confirmed_at is not null as confirmed, coalesce(raw_app_meta_data ->> 'role' = 'admin', false) as admin`;
const FILE = `bucket_id as bucket, name, (metadata ->> 'size')::float8 as size, metadata ->> 'mimetype' as type,
  created_at as "createdAt"`;

async function newestFirst<Item>(
  backend: Source,
  select: string,
  searched: string,
  { limit, cursor = 0, search = "" }: Page,
) {
  const { rows } = await backend.query(
    `${select} where strpos(lower(concat(${searched})), lower(${literal(search)})) > 0
     order by created_at desc, id limit ${limit + 1} offset ${cursor}`,
  );
  return { items: rows.slice(0, limit) as Item[], next: rows.length > limit ? String(cursor + limit) : null };
}

export async function listUsers(
  backend: Source,
  page: Page,
): Promise<{ users: AppUser[]; next: string | null }> {
  const { items, next } = await newestFirst<AppUser>(
    backend,
    `select ${USER} from auth.users`,
    "email, ' ', id",
    page,
  );
  return { users: items, next };
}

export async function listFiles(
  backend: Source,
  page: Page,
): Promise<{ files: StoredFile[]; next: string | null }> {
  const select = `select ${FILE} from storage.objects`;
  const { items, next } = await newestFirst<StoredFile>(backend, select, "bucket_id, '/', name", page);
  return { files: items, next };
}

/** The role is in `app_metadata`, which no user can write. A new admin has it from their next sign-in or refresh. */
export async function setAdmin(backend: Source, userId: string, isAdmin: boolean): Promise<AppUser> {
  const change = isAdmin ? `|| '{"role": "admin"}'` : "- 'role'";
  const { rows } = await backend.query(
    `update auth.users set raw_app_meta_data = coalesce(raw_app_meta_data, '{}') ${change}
     where id::text = lower(${literal(userId)}) returning ${USER}`,
  );
  if (!rows[0]) {
    throw new RequestError(404, "user_not_found", "The app has no user with that id.");
  }
  return rows[0] as AppUser;
}
