import { randomUUID } from "node:crypto";
import { z } from "zod";
import { messageOf } from "../../platform/errors.ts";
import type { SocketEnd } from "../../preview/app.ts";
import type { Claims } from "../api/caller.ts";
import { decode, encode, encodeBytes, type Frame, type Message } from "./frames.ts";
import type { Watch } from "./published.ts";
import type { TopicRights } from "./topic-rights.ts";
import type { Channel, Topics } from "./topics.ts";

const PREFIX = "realtime:";
const MAX_CHANNELS = 100;
const MAX_WAITING = 1000;
const MAX_MESSAGES_PER_SECOND = 500;
const MAX_PRESENCE_BYTES = 10_000;
/** A client sends a heartbeat every 25 s, or every 60 s from a tab in the background. */
const SILENCE_MS = 150_000;

const text = z
  .string()
  .max(5000)
  .nullish()
  .transform((value) => value ?? undefined);
const watchSchema = z.object({
  event: z.string().max(10),
  schema: text,
  table: text,
  filter: text,
  select: z.array(z.string()).optional(),
});
const joinSchema = z.object({
  access_token: text,
  config: z
    .object({
      broadcast: z.object({ ack: z.boolean().optional(), self: z.boolean().optional() }).optional(),
      presence: z.object({ key: z.coerce.string().max(255).optional() }).optional(),
      postgres_changes: z.array(watchSchema).max(100).default([]),
      private: z.boolean().default(false),
    })
    .prefault({}),
});

export type ConnectionParts = {
  client: SocketEnd;
  isVersion2: boolean;
  apiKey: string;
  topics: Topics;
  claimsOf(token: string): Promise<Claims>;
  rightsIn(address: { topic: string; isPrivate: boolean }, claims: Claims): Promise<TopicRights>;
  /** Why one of the subscriptions can't work, if one can't. */
  faultOf(watches: Watch[], claims: Claims): Promise<string | undefined>;
  onClose(): void;
};

let lastWatchId = 0;

/** One client's socket, as the server's end of it. Its messages are handled in order. */
export class Connection implements SocketEnd {
  readonly #parts: ConnectionParts;
  readonly #channels = new Map<string, Channel>();
  readonly #silence = setTimeout(() => this.close(), SILENCE_MS).unref();
  #last: Promise<void> = Promise.resolve();
  #waiting = 0;
  #rate = { second: 0, count: 0 };
  #isClosed = false;

  constructor(parts: ConnectionParts) {
    this.#parts = parts;
  }

  send(frame: Frame): void {
    const second = Math.floor(Date.now() / 1000);
    this.#rate = { second, count: second === this.#rate.second ? this.#rate.count + 1 : 1 };
    if (this.#isClosed || this.#waiting >= MAX_WAITING || this.#rate.count > MAX_MESSAGES_PER_SECOND) {
      this.close();
      return;
    }
    this.#silence.refresh();
    this.#waiting += 1;
    this.#last = this.#last
      .then(() => (this.#isClosed ? undefined : this.#answer(decode(frame))))
      .catch(() => this.close())
      .finally(() => {
        this.#waiting -= 1;
      });
  }

  close(): void {
    if (this.#isClosed) {
      return;
    }
    this.#isClosed = true;
    clearTimeout(this.#silence);
    for (const topic of this.#channels.keys()) {
      this.#leave(topic);
    }
    this.#parts.onClose();
    this.#parts.client.close();
  }

  async #answer(message: Message): Promise<void> {
    try {
      await this.#handle(message);
    } catch (error) {
      this.#reply(message, "error", {
        reason: error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error),
      });
    }
  }

  async #handle(message: Message): Promise<void> {
    const { topic, event, payload } = message;
    const channel = this.#channels.get(topic);
    if (event === "heartbeat") {
      this.#reply(message, "ok");
    } else if (event === "phx_join") {
      await this.#join(message);
    } else if (event === "phx_leave") {
      this.#leave(topic);
      this.#reply(message, "ok");
    } else if (!channel) {
      throw new Error("unmatched topic");
    } else if (event === "access_token") {
      await this.#changeToken(topic, channel, String(payload.access_token ?? this.#parts.apiKey));
    } else if (event === "broadcast" || event === "presence") {
      this.#publish(channel, event, payload);
      if (event === "presence" || channel.wantsAck) {
        this.#reply(message, "ok");
      }
    }
  }

  #publish(channel: Channel, feature: "broadcast" | "presence", payload: Message["payload"]): void {
    const { topics } = this.#parts;
    if (!channel.rights.write.includes(feature) || (channel.claims.exp ?? Infinity) * 1000 < Date.now()) {
      throw new Error(
        `Unauthorized: You do not have permissions to write to this Channel topic: ${channel.topic}`,
      );
    }
    if (feature === "broadcast") {
      topics.broadcast(channel, payload, channel);
    } else if (JSON.stringify(payload).length > MAX_PRESENCE_BYTES) {
      throw new Error(`A presence state may have ${MAX_PRESENCE_BYTES} bytes at most.`);
    } else {
      topics.track(channel, payload.event === "track" ? Object(payload.payload) : undefined);
    }
  }

  async #join(message: Message): Promise<void> {
    const { topics, client, isVersion2, apiKey, claimsOf, faultOf } = this.#parts;
    const { topic, joinRef } = message;
    this.#leave(topic);
    if (!topic.startsWith(PREFIX) || topic.includes("\0") || this.#channels.size >= MAX_CHANNELS) {
      throw new Error(`A topic starts with "${PREFIX}", and a socket may join ${MAX_CHANNELS} at most.`);
    }
    const { access_token, config } = joinSchema.parse(message.payload);
    const address = { topic: topic.slice(PREFIX.length), isPrivate: config.private };
    const claims = await claimsOf(access_token ?? apiKey);
    const rights = await this.#rights(address, claims);
    const watches = config.postgres_changes.map((watch) => ({ ...watch, id: ++lastWatchId }));
    const fault = watches.length > 0 ? await faultOf(watches, claims) : undefined;
    if (this.#isClosed) {
      return;
    }
    const channel: Channel = {
      ...address,
      joinRef,
      claims,
      rights,
      // As on Supabase, one subscription that can't work stops all of its channel's.
      watches: fault ? [] : watches,
      wantsAck: config.broadcast?.ack ?? false,
      hearsItself: config.broadcast?.self ?? false,
      presenceKey: config.presence?.key || randomUUID(),
      push: (event, json) => client.send(encode(isVersion2, { topic, event }, json)),
      pushBytes: (event, bytes) => isVersion2 && client.send(encodeBytes(topic, event, bytes)),
    };
    this.#channels.set(topic, channel);
    this.#reply(message, "ok", { postgres_changes: watches });
    topics.add(channel);
    if (watches.length > 0) {
      const outcome = fault
        ? { status: "error", message: `Unable to subscribe to changes with given parameters. ${fault}` }
        : { status: "ok", message: "Subscribed to PostgreSQL" };
      channel.push(
        "system",
        JSON.stringify({ ...outcome, extension: "postgres_changes", channel: address.topic }),
      );
    }
  }

  async #rights(address: { topic: string; isPrivate: boolean }, claims: Claims): Promise<TopicRights> {
    const rights = await this.#parts.rightsIn(address, claims);
    if (rights.read.length === 0) {
      throw new Error(
        `Unauthorized: You do not have permissions to read from this Channel topic: ${address.topic}`,
      );
    }
    return rights;
  }

  async #changeToken(topic: string, channel: Channel, token: string): Promise<void> {
    try {
      const claims = await this.#parts.claimsOf(token);
      Object.assign(channel, { claims, rights: await this.#rights({ ...channel }, claims) });
    } catch (error) {
      const { client, isVersion2 } = this.#parts;
      const { joinRef } = channel;
      const notice = {
        status: "error",
        extension: "system",
        message: messageOf(error),
        channel: channel.topic,
      };
      channel.push("system", JSON.stringify(notice));
      this.#leave(topic);
      client.send(encode(isVersion2, { joinRef, ref: joinRef, topic, event: "phx_close" }, "{}"));
    }
  }

  #leave(topic: string): void {
    const channel = this.#channels.get(topic);
    if (channel) {
      this.#channels.delete(topic);
      this.#parts.topics.remove(channel);
    }
  }

  #reply(message: Message, status: "ok" | "error", response: object = {}): void {
    const { client, isVersion2 } = this.#parts;
    client.send(encode(isVersion2, { ...message, event: "phx_reply" }, JSON.stringify({ status, response })));
  }
}
