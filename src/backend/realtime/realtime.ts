import { z } from "zod";
import type { SocketEnd } from "../../preview/app.ts";
import { type Claims, callerOf, checkApiKey, claimsOf } from "../embedded/caller.ts";
import type { Announcements, Broadcast } from "../embedded/changes/audience.ts";
import type { TopicRights } from "../embedded/changes/topic-rights.ts";
import type { Instance } from "../embedded/instance.ts";
import type { Keys } from "../embedded/messages.ts";
import { RestError } from "../embedded/rest/errors.ts";
import { Connection } from "./connection.ts";
import { Topics } from "./topics.ts";

export const SOCKET_PATH = "/realtime/v1/websocket";

const MAX_SOCKETS = 500;
const ALL_RIGHTS: TopicRights = { read: ["broadcast", "presence"], write: ["broadcast", "presence"] };
const BROADCAST_PATH = /^\/realtime\/v1\/api\/broadcast(?:\/([^/]+)\/events\/([^/]+))?$/;

const name = z.string().regex(/^[^\0]{1,255}$/);
const batchSchema = z.object({
  messages: z
    .array(z.object({ topic: name, event: name, payload: z.unknown(), private: z.boolean().optional() }))
    .max(100),
});

type Parts = {
  keys: Keys;
  /** Has the database for a moment. An open socket holds no slot. */
  use<Result>(work: (instance: Instance) => Promise<Result>): Promise<Result>;
  log(message: string): void;
  onEmpty?(): void;
};

async function broadcastsIn(request: Request, topic?: string, event?: string): Promise<Broadcast[]> {
  if (topic && event) {
    const isBytes = request.headers.get("content-type") === "application/octet-stream";
    const isPrivate = new URL(request.url).searchParams.get("private") === "true";
    const payload = await (isBytes ? request.bytes() : request.json());
    return [{ topic: decodeURIComponent(topic), event: decodeURIComponent(event), payload, isPrivate }];
  }
  const { messages } = batchSchema.parse(await request.json());
  return messages.map((message) => ({ ...message, isPrivate: message.private ?? false }));
}

/** Supabase Realtime for one database: changes of rows, broadcast and presence. It runs where the database does. */
export class Realtime {
  readonly #parts: Parts;
  readonly #topics = new Topics();
  readonly #connections = new Set<Connection>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Gives the end that takes the client's frames. A client with a wrong key is closed at once. */
  connect(url: string, client: SocketEnd): SocketEnd {
    const { keys, use, log, onEmpty } = this.#parts;
    const { pathname, searchParams } = new URL(url);
    const connection = new Connection({
      client,
      isVersion2: searchParams.get("vsn") === "2.0.0",
      apiKey: searchParams.get("apikey") ?? "",
      topics: this.#topics,
      claimsOf: (token) => claimsOf(keys, token),
      rightsIn: (address, claims) => this.#rightsIn(address, claims),
      async faultOf(watches, claims) {
        const fault = await use((instance) => instance.run("watchFault", { watches, claims }));
        if (fault) {
          log(`Realtime sends no changes: ${fault}`);
        }
        return fault;
      },
      onClose: () => {
        this.#connections.delete(connection);
        if (this.#connections.size === 0) {
          onEmpty?.();
        }
      },
    });
    this.#connections.add(connection);
    if (pathname !== SOCKET_PATH || this.#connections.size > MAX_SOCKETS || !this.#hasKey(url)) {
      connection.close();
    }
    return connection;
  }

  /** Takes what a write left in the database. The caller announces it once the write is stored. */
  collect(instance: Instance): Promise<Announcements> {
    return instance.run("takeChanges", this.#topics.subscriptions);
  }

  announce({ deliveries, broadcasts }: Announcements): void {
    for (const { ids, data } of deliveries) {
      this.#topics.deliver(ids, data);
    }
    for (const { event, payload, ...address } of broadcasts) {
      this.#topics.broadcast(address, { event, payload });
    }
  }

  /** Broadcasts by HTTP. As on Supabase, a message to a private topic that its sender may not write is dropped. */
  async fetch(request: Request): Promise<Response> {
    const [path, topic, event] = BROADCAST_PATH.exec(new URL(request.url).pathname) ?? [];
    if (!path || request.method !== "POST") {
      return Response.json({ message: `Realtime takes a WebSocket at ${SOCKET_PATH}.` }, { status: 404 });
    }
    try {
      const claims = await callerOf(this.#parts.keys, request);
      for (const broadcast of await broadcastsIn(request, topic, event)) {
        if ((await this.#rightsIn(broadcast, claims)).write.includes("broadcast")) {
          this.announce({ deliveries: [], broadcasts: [broadcast] });
        }
      }
      return new Response(null, { status: 202 });
    } catch (error) {
      if (error instanceof z.ZodError || error instanceof SyntaxError) {
        return Response.json(
          { message: "Send JSON with `messages`, each with a topic and an event." },
          { status: 422 },
        );
      }
      return error instanceof RestError ? error.toResponse() : Promise.reject(error);
    }
  }

  /** Clients connect again by themselves. */
  close(): void {
    for (const connection of this.#connections) {
      connection.close();
    }
  }

  #hasKey(url: string): boolean {
    try {
      return Boolean(checkApiKey(this.#parts.keys, { url, headers: new Headers() }));
    } catch {
      return false;
    }
  }

  async #rightsIn(
    { topic, isPrivate }: { topic: string; isPrivate: boolean },
    claims: Claims,
  ): Promise<TopicRights> {
    return isPrivate
      ? this.#parts.use((instance) => instance.run("topicRights", { topic, claims }))
      : ALL_RIGHTS;
  }
}
