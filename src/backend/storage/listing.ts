import { z } from "zod";
import { Fragment, sql } from "../sql/database.ts";
import { bodyOf, type StorageCall } from "./call.ts";

const MAX_LISTED = 1500;

const sortSchema = z
  .object({
    column: z.enum(["name", "updated_at", "created_at", "last_accessed_at"]).default("name"),
    order: z
      .string()
      .toLowerCase()
      .pipe(z.enum(["asc", "desc"]))
      .default("asc"),
  })
  .prefault({});
const count = (usual: number) =>
  z.coerce
    .number()
    .int()
    .min(1)
    .default(usual)
    .transform((given) => Math.min(given, MAX_LISTED));
const place = z.coerce.number().int().min(0).max(1e9).default(0);
const listSchema = z.object({
  prefix: z.string().default(""),
  search: z.string().default(""),
  limit: count(100),
  offset: place,
  sortBy: sortSchema,
});
const listV2Schema = z.object({
  prefix: z.string().default(""),
  limit: count(1000),
  cursor: place,
  with_delimiter: z.boolean().default(false),
  sortBy: sortSchema,
});

type Entry = { name: string; id: string | null };
type Listing = z.infer<typeof listSchema> & { isFlat: boolean; hasFoldersFirst: boolean };

/** An object further down stands for its folder, which has no id and a name that ends in `/`. */
function entriesOf(
  call: StorageCall,
  { prefix, search, limit, offset, sortBy, isFlat, hasFoldersFirst }: Listing,
): Promise<Entry[]> {
  const order = `${hasFoldersFirst ? "id is not null," : ""} ${sortBy.column === "name" ? 'lower(name) collate "C"' : sortBy.column} ${sortBy.order}`;
  const script = sql`
    with under as (
      select *, case when ${isFlat} then 0 else strpos(substr(name, length(${prefix}) + 1), '/') end as slash
      from storage.objects
      where bucket_id = ${call.bucket} and starts_with(name, ${prefix}) and starts_with(lower(substr(name, length(${prefix}) + 1)), lower(${search}))
    ), entries as (
      select name, id, updated_at, created_at, last_accessed_at, metadata from under where slash = 0
      union select left(name, length(${prefix}) + slash), null, null, null, null, null from under where slash > 0
    )
    select * from entries order by ${new Fragment(order)}, name limit ${limit} offset ${offset}`;
  return call.as(call.claims, (query) => query(script));
}

export async function list(call: StorageCall): Promise<Entry[]> {
  const given = bodyOf(call, listSchema);
  const prefix = given.prefix.replace(/([^/])$/, "$1/").replace(/^\//, "");
  const entries = await entriesOf(call, { ...given, prefix, isFlat: false, hasFoldersFirst: true });
  return entries.map((entry) => ({ ...entry, name: entry.name.slice(prefix.length).replace(/\/$/, "") }));
}

export async function listV2(call: StorageCall): Promise<object> {
  const { prefix, limit, cursor, with_delimiter, sortBy } = bodyOf(call, listV2Schema);
  const listing = {
    prefix,
    search: "",
    limit: limit + 1,
    offset: cursor,
    sortBy,
    isFlat: !with_delimiter,
    hasFoldersFirst: false,
  };
  const entries = await entriesOf(call, listing);
  const page = entries
    .slice(0, limit)
    .map((entry) => ({ ...entry, key: entry.name.replace(/^.*\/(?=.)|\/$/g, "") }));
  const { folders = [], objects = [] } = Object.groupBy(page, ({ id }) => (id ? "objects" : "folders"));
  const hasNext = entries.length > limit;
  return { hasNext, folders, objects, nextCursor: hasNext ? String(cursor + limit) : undefined };
}
