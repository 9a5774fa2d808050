import pLimit from "p-limit";
import { z } from "zod";
import { messageOf } from "../../platform/errors.ts";
import type { SocketEnd } from "../../preview/app.ts";
import { type Claims, callerOf, checkApiKey, claimsOf } from "../api/caller.ts";
import { type ApiReply, type ApiRequest, jsonReply } from "../api/gateway.ts";
import type { Keys } from "../api/keys.ts";
import { type Data, MAX_ANNOUNCED } from "../api/session.ts";
import { RestError } from "../rest/errors.ts";
import { type Change, deliveriesOf } from "./audience.ts";
import { Connection } from "./connection.ts";
import type { Link } from "./peers.ts";
import { type Published, watchFault } from "./published.ts";
import { type TopicRights, topicRights } from "./topic-rights.ts";
import { type Address, type Present, type TopicNews, Topics } from "./topics.ts";

export const SOCKET_PATH = "/realtime/v1/websocket";

const MAX_SOCKETS = 500;
const MAX_UNANNOUNCED = 1000;
const ALL_RIGHTS: TopicRights = { read: ["broadcast", "presence"], write: ["broadcast", "presence"] };
const BROADCAST_PATH = /^\/realtime\/v1\/api\/broadcast(?:\/([^/]+)\/events\/([^/]+))?$/;

const name = z.string().regex(/^[^\0]{1,255}$/);
const batchSchema = z.object({
  messages: z
    .array(z.object({ topic: name, event: name, payload: z.unknown(), private: z.boolean().optional() }))
    .max(100),
});

/** What one node tells the others. */
export type News = { changes: Change[] } | TopicNews;

type Broadcast = Address & { event: string; payload: unknown };

type Parts = {
  keys: Keys;
  data: Data;
  published(): Promise<Published[]>;
  log(level: "warn" | "error", message: string): void;
  link?(realtime: Realtime): Link;
};

function broadcastsIn({ headers, url, body }: ApiRequest, topic?: string, event?: string): Broadcast[] {
  if (topic && event) {
    const isBytes = headers.get("content-type") === "application/octet-stream";
    const isPrivate = url.searchParams.get("private") === "true";
    const payload = isBytes ? new Uint8Array(body) : JSON.parse(body.toString());
    return [{ topic: decodeURIComponent(topic), event: decodeURIComponent(event), payload, isPrivate }];
  }
  const { messages } = batchSchema.parse(JSON.parse(body.toString()));
  return messages.map((message) => ({ ...message, isPrivate: message.private ?? false }));
}

/** Supabase Realtime for one database and this node's sockets: changes of rows, broadcast and presence. */
export class Realtime {
  readonly #parts: Parts;
  readonly #link: Link | undefined;
  readonly #topics = new Topics((news) => this.#link?.send(news));
  readonly #connections = new Set<Connection>();
  readonly #inOrder = pLimit(1);
  #listening: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#link = parts.link?.(this);
  }

  get present(): Present[] {
    return this.#topics.ownPresent;
  }

  get hasSockets(): boolean {
    return this.#connections.size > 0;
  }

  /** Gives the end that takes the client's frames. A client with a wrong key is closed at once. */
  connect(url: string, client: SocketEnd): SocketEnd {
    const { keys, data, published, log } = this.#parts;
    const { pathname, searchParams } = new URL(url);
    const connection = new Connection({
      client,
      isVersion2: searchParams.get("vsn") === "2.0.0",
      apiKey: searchParams.get("apikey") ?? "",
      topics: this.#topics,
      claimsOf: async (token) => {
        // A client must not hear that it has joined before other nodes pass on its news.
        this.#listening ??= this.#link?.listen(true);
        await this.#listening;
        return claimsOf(keys, token);
      },
      rightsIn: (address, claims) => this.#rightsIn(address, claims),
      async faultOf(watches, claims) {
        for (const watch of watches) {
          const fault = await watchFault(data.database, await published(), watch, claims);
          if (fault) {
            log("error", `Realtime sends no changes: ${fault}`);
            return fault;
          }
        }
        return undefined;
      },
      onClose: () => {
        this.#connections.delete(connection);
        if (!this.hasSockets && this.#listening) {
          this.#listening = undefined;
          void this.#link?.listen(false);
        }
      },
    });
    this.#connections.add(connection);
    if (pathname !== SOCKET_PATH || this.#connections.size > MAX_SOCKETS || !this.#hasKey(url)) {
      connection.close();
    }
    return connection;
  }

  /** Announces what a transaction on this node changed. It never rejects. */
  changed(changes: (Change & { total: number })[]): Promise<void> {
    const total = changes[0]?.total ?? 0;
    if (total > MAX_ANNOUNCED) {
      const advice = "Subscribers should load the table again after a bulk write.";
      this.#parts.log(
        "warn",
        `Realtime announced ${MAX_ANNOUNCED} of one request's ${total} changes. ${advice}`,
      );
    }
    this.#link?.send({ changes });
    return this.#announce(changes);
  }

  async hear(news: News, from: string): Promise<void> {
    return "changes" in news ? this.#announce(news.changes) : this.#topics.hear(news, from);
  }

  replacePresent(nodeId: string, present: Present[]): void {
    this.#topics.replacePresent(nodeId, present);
  }

  /** Broadcasts by HTTP. As on Supabase, a message to a private topic that its sender may not write is dropped. */
  async fetch(request: ApiRequest): Promise<ApiReply> {
    const [path, topic, event] = BROADCAST_PATH.exec(request.url.pathname) ?? [];
    if (!path || request.method !== "POST") {
      return jsonReply({ message: `Realtime takes a WebSocket at ${SOCKET_PATH}.` }, 404);
    }
    try {
      const claims = await callerOf(this.#parts.keys, request);
      for (const broadcast of broadcastsIn(request, topic, event)) {
        if ((await this.#rightsIn(broadcast, claims)).write.includes("broadcast")) {
          this.#topics.broadcast(broadcast, { event: broadcast.event, payload: broadcast.payload });
        }
      }
      return { status: 202 };
    } catch (error) {
      if (error instanceof z.ZodError || error instanceof SyntaxError) {
        return jsonReply({ message: "Send JSON with `messages`, each with a topic and an event." }, 422);
      }
      return error instanceof RestError ? error.toReply() : Promise.reject(error);
    }
  }

  /** Clients connect again by themselves. */
  close(): void {
    for (const connection of this.#connections) {
      connection.close();
    }
  }

  async #announce(changes: Change[]): Promise<void> {
    const { log } = this.#parts;
    if (this.#inOrder.pendingCount >= MAX_UNANNOUNCED) {
      log("warn", `Realtime is behind, and left out ${changes.length} changes.`);
    } else if (this.hasSockets) {
      await this.#inOrder(() => this.#deliver(changes)).catch((error) =>
        log("error", `Realtime could not announce a change: ${messageOf(error)}`),
      );
    }
  }

  async #deliver(changes: Change[]): Promise<void> {
    const { data, published } = this.#parts;
    for (const change of changes) {
      if (change.relation === null) {
        const { event, payload, ...address }: Broadcast = JSON.parse(change.new ?? "{}");
        this.#topics.hear({ address, message: { event, payload } }, "");
        continue;
      }
      const table = (await published()).find(({ id }) => id === change.relation);
      for (const { ids, json } of table
        ? await deliveriesOf(data.database, table, change, this.#topics.subscriptions)
        : []) {
        this.#topics.deliver(ids, json);
      }
    }
  }

  #hasKey(url: string): boolean {
    try {
      return Boolean(checkApiKey(this.#parts.keys, { url: new URL(url), headers: new Headers() }));
    } catch {
      return false;
    }
  }

  async #rightsIn({ topic, isPrivate }: Address, claims: Claims): Promise<TopicRights> {
    return isPrivate ? topicRights(this.#parts.data.database, topic, claims) : ALL_RIGHTS;
  }
}
