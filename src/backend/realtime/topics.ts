import { randomUUID } from "node:crypto";
import type { Claims } from "../api/caller.ts";
import type { Subscription } from "./audience.ts";
import type { Watch } from "./published.ts";
import type { TopicRights } from "./topic-rights.ts";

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
  presence?: Present;
  push(event: string, json: string): void;
  pushBytes(event: string, bytes: Uint8Array): void;
};

export type Address = Pick<Channel, "topic" | "isPrivate">;

/** One channel's presence. Each state has a `phx_ref` of its own. */
export type Present = Address & { key: string; state: { phx_ref: string } };

type Message = { event?: unknown; payload?: unknown };
export type TopicNews = { address: Address; message: Message } | { joins: Present[]; leaves: Present[] };

const OWN = "";

function isExpired({ claims }: Channel): boolean {
  return (claims.exp ?? Infinity) * 1000 < Date.now();
}

/** Who is in which topic of one app, and what goes to them. A channel whose token has expired gets nothing. */
export class Topics {
  readonly #members = new Map<string, Set<Channel>>();
  readonly #watching = new Map<number, Channel>();
  /** By node, and by `phx_ref`. */
  readonly #present = new Map<string, Map<string, Present>>();
  readonly #tellOthers: (news: TopicNews) => void;

  constructor(tellOthers: (news: TopicNews) => void) {
    this.#tellOthers = tellOthers;
  }

  get ownPresent(): Present[] {
    return [...(this.#present.get(OWN)?.values() ?? [])];
  }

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
      const present = [...this.#present.values()].flatMap((all) =>
        [...all.values()].filter((one) => keyOf(one) === key),
      );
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
    const { topic, isPrivate, presenceKey: key, presence: before } = channel;
    channel.presence = state && { topic, isPrivate, key, state: { ...state, phx_ref: randomUUID() } };
    const news = { joins: channel.presence ? [channel.presence] : [], leaves: before ? [before] : [] };
    this.hear(news, OWN);
    this.#tellOthers(news);
  }

  broadcast({ topic, isPrivate }: Address, message: Message, sender?: Channel): void {
    this.#push({ topic, isPrivate }, message, sender);
    this.#tellOthers({ address: { topic, isPrivate }, message });
  }

  /** Passes news on to this node's channels alone. */
  hear(news: TopicNews, nodeId: string): void {
    if ("message" in news) {
      this.#push(news.address, news.message);
      return;
    }
    const present = this.#present.get(nodeId) ?? new Map<string, Present>();
    const leaves = news.leaves.filter(({ state }) => present.delete(state.phx_ref));
    const joins = news.joins.filter(
      (one) => !present.has(one.state.phx_ref) && present.set(one.state.phx_ref, one),
    );
    this.#present[present.size > 0 ? "set" : "delete"](nodeId, present);
    for (const [key, [address]] of Map.groupBy([...joins, ...leaves], keyOf)) {
      const here = (all: Present[]) => presenceOf(all.filter((one) => keyOf(one) === key));
      const diff = JSON.stringify({ joins: here(joins), leaves: here(leaves) });
      for (const member of this.#in(address as Present).filter(({ rights }) =>
        rights.read.includes("presence"),
      )) {
        member.push("presence_diff", diff);
      }
    }
  }

  replacePresent(nodeId: string, joins: Present[]): void {
    const kept = new Set(joins.map(({ state }) => state.phx_ref));
    const leaves = [...(this.#present.get(nodeId)?.values() ?? [])].filter(
      ({ state }) => !kept.has(state.phx_ref),
    );
    this.hear({ joins, leaves }, nodeId);
  }

  #push(address: Address, message: Message, sender?: Channel): void {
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

function presenceOf(present: Present[]): object {
  const byKey = Map.groupBy(present, ({ key }) => key);
  return Object.fromEntries(
    [...byKey].map(([key, same]) => [key, { metas: same.map(({ state }) => state) }]),
  );
}
