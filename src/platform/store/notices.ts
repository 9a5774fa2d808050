import { EventEmitter } from "node:events";

// A notice is lost if its sender dies or a connection drops, so watchers also look by themselves.
const LOOK_ANYWAY_MS = 5000;

/** Tells whoever is interested, on any node, that something in the store has changed. */
export class Notices {
  readonly #listeners = new EventEmitter().setMaxListeners(0);
  readonly #tellOtherNodes: ((topic: string) => void) | undefined;

  constructor(tellOtherNodes?: (topic: string) => void) {
    this.#tellOtherNodes = tellOtherNodes;
  }

  send(topic: string): void {
    this.hear(topic);
    this.#tellOtherNodes?.(topic);
  }

  hear(topic: string): void {
    this.#listeners.emit(topic);
  }

  /** Gives the function that stops listening. */
  on(topic: string, listener: () => void): () => void {
    this.#listeners.on(topic, listener);
    return () => this.#listeners.off(topic, listener);
  }

  /** Yields at once, and then whenever there may be news, until the signal aborts. */
  async *watch(topic: string, signal: AbortSignal): AsyncGenerator<void> {
    let news = Promise.withResolvers<void>();
    const wake = () => news.resolve();
    const stopListening = this.on(topic, wake);
    const timer = setInterval(wake, LOOK_ANYWAY_MS).unref();
    signal.addEventListener("abort", wake);
    try {
      do {
        news = Promise.withResolvers();
        yield;
        await (signal.aborted || news.promise);
      } while (!signal.aborted);
    } finally {
      stopListening();
      clearInterval(timer);
      signal.removeEventListener("abort", wake);
    }
  }
}
