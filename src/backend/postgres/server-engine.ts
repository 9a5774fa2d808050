import type { Copies } from "../embedded/copies.ts";
import { dumpParts, load } from "../sql/dump.ts";
import type { Engine, Image } from "../sql/engine.ts";
import { checkAppsServer } from "./check-server.ts";
import { ServerAdmin } from "./server-admin.ts";
import { ServerDatabase } from "./server-database.ts";

type Parts = {
  url: string;
  serviceKey: string;
  /** Tells this installation's databases from those of others on the server. */
  tag: string;
  copies: Copies;
};

/** Each database is one on a Postgres server, which every node reaches. */
export async function serverEngine({ url, serviceKey, tag, copies }: Parts): Promise<Engine> {
  await checkAppsServer(url);
  const admin = new ServerAdmin(url, serviceKey);
  const databases = new Map<string, ServerDatabase>();
  const prefix = `a${tag}_`;
  const nameOf = (id: string) => prefix + id.replaceAll("-", "_");
  const image = (id: string): Image => ({ format: "rows", parts: dumpParts(open(id)) });

  function open(id: string): ServerDatabase {
    const database = databases.get(id) ?? new ServerDatabase(nameOf(id), admin);
    databases.set(id, database);
    return database;
  }

  async function empty(id: string): Promise<ServerDatabase> {
    await forget(id);
    await admin.create(nameOf(id));
    return open(id);
  }

  async function forget(id: string): Promise<void> {
    const database = databases.get(id);
    databases.delete(id);
    await database?.close();
  }

  await admin.closeOpenDatabases().catch(async (error) => {
    await admin.close();
    throw error;
  });
  return {
    hasManyConnections: true,
    async create(id, copy) {
      await (copy ? load(dumpParts(copy.database), () => empty(id)).finally(() => copy.remove()) : empty(id));
    },
    open,
    isUp: () => true,
    async rest() {},
    image,
    copy: (id) => copies.of(image(id)),
    list: async () =>
      (await admin.names(prefix)).map((name) => name.slice(prefix.length).replaceAll("_", "-")),
    async remove(id) {
      await forget(id);
      await admin.drop(nameOf(id));
    },
    async close() {
      await Promise.all([...databases.keys()].map(forget));
      await admin.close();
    },
  };
}
