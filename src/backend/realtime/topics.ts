import { randomUUID } from "node:crypto";
import type { Claims } from "../embedded/caller.ts";
import type { Subscription } from "../embedded/changes/audience.ts";
import type { Watch } from "../embedded/changes/published.ts";
import type { TopicRights } from "../embedded/changes/topic-rights.ts";

/** One socket's place in one topic. */
export type Channel = {
  /** Without the protocol's `realtime:`. A private topic and a public one of the same name never meet. */
  topic: string;
  isPrivate: boolean;
  joinRef: string | null;
  claims: Claims;
  rights: TopicRights;
  wantsAck: boolean;
  hearsItself: boolean;
  watches: (Watch & { id: number })[];
  presenceKey: string;
  presence?: object;
  push(event: string, json: string): void;
  pushBytes(event: string, bytes: Uint8Array): void;
};

type Address = Pick<Channel, "topic" | "isPrivate">;

function isExpired({ claims }: Channel): boolean {
  return (claims.exp ?? Infinity) * 1000 < Date.now();
}

/** Who is in which topic of one app, and what goes to them. A channel whose token has expired gets nothing. */
export class Topics {
  readonly #members = new Map<string, Set<Channel>>();
  readonly #watching = new Map<number, Channel>();

  get subscriptions(): Subscription[] {
    return [...new Set(this.#watching.values())]
      .filter((channel) => !isExpired(channel))
      .flatMap(({ watches, claims }) => watches.map((watch) => ({ ...watch, claims })));
  }

  add(channel: Channel): void {
    const key = keyOf(channel);
    this.#members.set(key, (this.#members.get(key) ?? new Set()).add(channel));
    for (const { id } of channel.watches) {
      this.#watching.set(id, channel);
    }
    if (channel.rights.read.includes("presence")) {
      const present = this.#in(channel).filter(({ presence }) => presence);
      channel.push("presence_state", JSON.stringify(presenceOf(present)));
    }
  }

  remove(channel: Channel): void {
    const members = this.#members.get(keyOf(channel));
    members?.delete(channel);
    if (members?.size === 0) {
      this.#members.delete(keyOf(channel));
    }
    for (const { id } of channel.watches) {
      this.#watching.delete(id);
    }
    this.track(channel, undefined);
  }

  /** With no state, the channel is no longer present. */
  track(channel: Channel, state: object | undefined): void {
    if (!state && !channel.presence) {
      return;
    }
    const leaves = presenceOf(channel.presence ? [channel] : []);
    channel.presence = state && { ...state, phx_ref: randomUUID() };
    const diff = JSON.stringify({ joins: presenceOf(state ? [channel] : []), leaves });
    for (const member of this.#in(channel).filter(({ rights }) => rights.read.includes("presence"))) {
      member.push("presence_diff", diff);
    }
  }

  broadcast(address: Address, message: { event?: unknown; payload?: unknown }, sender?: Channel): void {
    const { event, payload } = message;
    const json = payload instanceof Uint8Array ? "" : JSON.stringify({ type: "broadcast", ...message });
    for (const member of this.#in(address)) {
      if (!member.rights.read.includes("broadcast") || (member === sender && !member.hearsItself)) {
        continue;
      }
      if (payload instanceof Uint8Array) {
        member.pushBytes(String(event), payload);
      } else {
        member.push("broadcast", json);
      }
    }
  }

  deliver(ids: number[], data: string): void {
    for (const [channel, own] of Map.groupBy(ids, (id) => this.#watching.get(id))) {
      channel?.push("postgres_changes", `{"ids":[${own}],"data":${data}}`);
    }
  }

  #in(address: Address): Channel[] {
    return [...(this.#members.get(keyOf(address)) ?? [])].filter((channel) => !isExpired(channel));
  }
}

function keyOf({ topic, isPrivate }: Address): string {
  return `${isPrivate} ${topic}`;
}

function presenceOf(channels: Channel[]): object {
  const byKey = Map.groupBy(channels, ({ presenceKey }) => presenceKey);
  return Object.fromEntries(
    [...byKey].map(([key, same]) => [key, { metas: same.map(({ presence }) => presence) }]),
  );
}
