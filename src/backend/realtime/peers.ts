import pLimit, { type LimitFunction } from "p-limit";
import type { Nodes } from "../../platform/nodes/nodes.ts";
import type { Roster } from "../../platform/nodes/roster.ts";
import type { News, Realtime } from "./realtime.ts";
import type { Present } from "./topics.ts";

const GREET_EVERY_MS = 10_000;
const MAX_UNSENT = 10_000;

/** One database's Realtime, as it reaches the same on other nodes. */
export type Link = {
  /** Resolves once the other nodes know that this one has sockets, or has none any more. */
  listen(isListening: boolean): Promise<void>;
  send(news: News): void;
};

/** By database, who is present on the sockets of a node. */
type Listening = Record<string, Present[]>;
type Greeting = { from: string; listening: Listening };

/** Sockets end on any node. Each tells the others which databases it listens to, and gets their news from them. */
export class Peers {
  readonly #ownId: string;
  readonly #roster: Roster;
  readonly #own = new Map<string, Realtime>();
  readonly #others = new Map<string, Listening>();
  readonly #lines = new Map<string, LimitFunction>();
  readonly #greet;
  readonly #pass;
  #timer: NodeJS.Timeout | undefined;

  constructor(nodes: Nodes, roster: Roster) {
    this.#ownId = nodes.ownId;
    this.#roster = roster;
    this.#greet = nodes.procedure("realtime: greeting", async (greeting: Greeting) => {
      this.#heard(greeting);
      return this.#greeting();
    });
    this.#pass = nodes.procedure("realtime: news", async ([from, id, news]: [string, string, News]) => {
      void this.#own.get(id)?.hear(news, from);
    });
  }

  async start(): Promise<void> {
    // The next round tries again.
    const greet = () => this.#greetAll().catch(() => {});
    this.#timer = setInterval(greet, GREET_EVERY_MS).unref();
    await greet();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  link(id: string, realtime: Realtime): Link {
    return {
      listen: (isListening) => {
        this.#own[isListening ? "set" : "delete"](id, realtime);
        return this.#greetAll().catch(() => {});
      },
      send: (news) => {
        for (const [nodeId, listening] of this.#others) {
          if (id in listening) {
            // As on Supabase, what a node that is away misses is not sent again.
            this.#inOrder(nodeId, () => this.#pass(nodeId, [this.#ownId, id, news])).catch(() => {});
          }
        }
      },
    };
  }

  async #inOrder(nodeId: string, work: () => Promise<void>): Promise<void> {
    const line = this.#lines.get(nodeId) ?? pLimit(1);
    this.#lines.set(nodeId, line);
    await (line.pendingCount < MAX_UNSENT && line(work));
  }

  #greeting(): Greeting {
    return {
      from: this.#ownId,
      listening: Object.fromEntries([...this.#own].map(([id, { present }]) => [id, present])),
    };
  }

  #heard({ from, listening }: Greeting): void {
    this.#others.set(from, listening);
    for (const [id, realtime] of this.#own) {
      realtime.replacePresent(from, listening[id] ?? []);
    }
  }

  async #greetAll(): Promise<void> {
    const living = await this.#roster.others();
    for (const from of [...this.#others.keys()].filter((id) => !living.includes(id))) {
      this.#heard({ from, listening: {} });
      this.#others.delete(from);
      this.#lines.delete(from);
    }
    await Promise.allSettled(
      living.map((nodeId) =>
        this.#inOrder(nodeId, async () => this.#heard(await this.#greet(nodeId, this.#greeting()))),
      ),
    );
  }
}
