import type { Claims } from "../api/caller.ts";
import { claimsSql } from "../api/session.ts";
import { type AppDatabase, Fragment, SqlError, sql } from "../sql/database.ts";

export type Feature = "broadcast" | "presence";
export type TopicRights = { read: Feature[]; write: Feature[] };

/** A private channel allows what the policies on `realtime.messages` do, which are tried and then undone. */
export async function topicRights(
  database: AppDatabase,
  topic: string,
  claims: Claims,
): Promise<TopicRights> {
  const rights: TopicRights = { read: [], write: [] };
  const asCaller = sql`set local role ${new Fragment(claims.role)};
    select set_config('realtime.topic', ${topic}, true), set_config('request.jwt.claims', ${new Fragment(claimsSql(claims))}, true)`;
  const succeeds = (script: string) =>
    database
      .use("owner", (connection) => connection.exec(`begin; ${script}`, { timeoutMs: 8000 }))
      .then(
        (results) => results.at(-1)?.rows.length === 1,
        (error) => (error instanceof SqlError ? false : Promise.reject(error)),
      );
  for (const feature of ["broadcast", "presence"] as const) {
    const insert = sql`insert into realtime.messages (topic, extension) values (${topic}, ${feature})`;
    const select = sql`select from realtime.messages where topic = ${topic} and extension = ${feature} limit 1`;
    if (await succeeds(`${insert}; ${asCaller}; ${select}`)) {
      rights.read.push(feature);
    }
    if (await succeeds(`${asCaller}; ${insert}; select`)) {
      rights.write.push(feature);
    }
  }
  return rights;
}
