import type { PGlite } from "@electric-sql/pglite";
import { literal } from "../../../rls/sql/quote.ts";
import type { Claims } from "../caller.ts";
import { failureOf, newSession } from "../postgres.ts";

export type Feature = "broadcast" | "presence";
export type TopicRights = { read: Feature[]; write: Feature[] };

/** A private channel allows what the policies on `realtime.messages` do, which are tried and then undone. */
export async function topicRights(postgres: PGlite, topic: string, claims: Claims): Promise<TopicRights> {
  const rights: TopicRights = { read: [], write: [] };
  const asCaller = `
    set local session authorization ${claims.role === "service_role" ? claims.role : "authenticator"};
    set local role ${claims.role};
    select set_config('realtime.topic', ${literal(topic)}, true),
      set_config('request.jwt.claims', ${literal(JSON.stringify(claims))}, true)`;
  const succeeds = async (sql: string) => {
    await newSession(postgres, "supabase_admin");
    const results = await postgres.exec(`begin; ${sql}`).catch((error) => void failureOf(error));
    await postgres.exec("rollback");
    return results?.at(-1)?.rows.length === 1;
  };
  for (const feature of ["broadcast", "presence"] as const) {
    const insert = `insert into realtime.messages (topic, extension) values (${literal(topic)}, '${feature}')`;
    const select = `select from realtime.messages where topic = ${literal(topic)} and extension = '${feature}' limit 1`;
    if (await succeeds(`set local session authorization postgres; ${insert}; ${asCaller}; ${select}`)) {
      rights.read.push(feature);
    }
    if (await succeeds(`${asCaller}; ${insert}; select`)) {
      rights.write.push(feature);
    }
  }
  return rights;
}
