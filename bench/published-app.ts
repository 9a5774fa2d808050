import { Agent, request } from "node:http";
import { SHOP, shopFiles } from "../test/support/shop-app.ts";
import { signedUp } from "../test/support/supabase-client.ts";

export const rowsSql = (count) =>
  `insert into notes (user_id, body) select (select id from auth.users limit 1), md5(n::text) from generate_series(1, ${count}) n`;

export async function shopIn(service) {
  const agent = await service.scaffold();
  await agent.mustPass("db_migrate", SHOP);
  await agent.write(shopFiles());
  await agent.done();
  return agent.run.projectId;
}

export async function publish({ api }, projectId, choices = {}) {
  const deploy = await api.getDeploy(projectId, (await api.deploy(projectId, choices)).id, 120);
  if (!deploy.live) {
    throw new Error(`The publish didn't go live: ${JSON.stringify(deploy.held ?? deploy.error)}`);
  }
}

/** Calls over kept connections and with no SDK, so that the callers take little of the cores. */
export function callsAt({ url, anonKey }, token) {
  const { port, host } = new URL(url);
  const agent = new Agent({ keepAlive: true });
  const headers = {
    host,
    apikey: anonKey,
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
  };
  const call = (method, path, body) =>
    new Promise((resolve, reject) => {
      request({ agent, host: "127.0.0.1", port, method, path: `/_supabase${path}`, headers }, (response) =>
        response
          .resume()
          .on(
            "end",
            response.statusCode < 300
              ? resolve
              : () => reject(new Error(`${path} answered ${response.statusCode}`)),
          ),
      )
        .on("error", reject)
        .end(body);
    });
  return {
    read: () => call("GET", "/rest/v1/notes?select=id,body&order=id.desc&limit=20"),
    insert: () => call("POST", "/rest/v1/notes", '{"body":"A note"}'),
    signIn: () =>
      call(
        "POST",
        "/auth/v1/token?grant_type=password",
        '{"email":"ann@example.com","password":"correct horse"}',
      ),
  };
}

/** A signed-in customer of an environment that has that many rows. */
export async function customerOf({ api }, projectId, rows, env = "live") {
  const connection = await api.supabase(projectId, env);
  const client = await signedUp(connection, "ann@example.com");
  await api.backend(projectId, env).query(rowsSql(rows));
  const token = (await client.auth.getSession()).data.session.access_token;
  return { client, token, ...callsAt(connection, token) };
}
