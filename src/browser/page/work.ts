// Counts what the page has started and not finished, so that it is judged when it is done, however long that takes.
import { frameTime, realTimeout } from "./clock.ts";

type Method = (this: unknown, ...args: unknown[]) => unknown;

const post = MessagePort.prototype.postMessage;
const realFrame = window.requestAnimationFrame.bind(window);
/** How many are waited for, and the names of those that are held. */
export const locks = { waiting: 0, held: [] as string[] };

export const work = {
  pending: 0,
  /** Rises whenever the page does anything. */
  activity: 0,
  wantsFrame: false,
  lastError: undefined as Error | undefined,
};

/** A lock that the page itself holds may never be released, so waiting for it isn't work. */
export function isBusy(): boolean {
  return (
    work.pending > 0 || (locks.waiting > 0 && locks.held.length === 0) || document.readyState === "loading"
  );
}

export function tracked<Value>(promise: Promise<Value>): Promise<Value> {
  work.pending += 1;
  return promise.finally(() => {
    work.pending -= 1;
    work.activity += 1;
  });
}

export const pause = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => realTimeout(resolve, milliseconds));

export const nextFrame = (): Promise<unknown> => new Promise((resolve) => realFrame(resolve));

export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve();
    post.call(port2, null);
  });
}

/** Replaces a method with one that gets the original, bound, and the arguments. */
export function wrap<Self>(
  owner: Self,
  name: string,
  replacement: (call: (...args: unknown[]) => unknown, args: unknown[], self: Self) => unknown,
): void {
  const methods = owner as Record<string, Method>;
  const original = methods[name];
  if (original) {
    methods[name] = function (...args) {
      return replacement((...given) => original.apply(this, given), args, this as Self);
    };
  }
}

function trackPromises(owner: object, names: string[]): void {
  for (const name of names) {
    wrap(owner, name, (call, args) => tracked(call(...args) as Promise<unknown>));
  }
}

function trackUntilEvent(owner: EventTarget, names: string[]): void {
  for (const name of names) {
    wrap(owner, name, (call, args, self) => {
      call(...args);
      void tracked(new Promise((resolve) => self.addEventListener("loadend", resolve, { once: true })));
    });
  }
}

export function watchWork(): void {
  trackPromises(Response.prototype, ["json", "text", "blob", "arrayBuffer"]);
  trackPromises(Blob.prototype, ["text", "arrayBuffer"]);
  trackPromises(SubtleCrypto.prototype, ["digest", "importKey", "deriveBits", "encrypt", "decrypt", "sign"]);
  trackUntilEvent(FileReader.prototype, ["readAsDataURL", "readAsText", "readAsArrayBuffer"]);
  trackUntilEvent(XMLHttpRequest.prototype, ["send"]);

  wrap(window, "requestAnimationFrame", (_, [callback]) => {
    work.wantsFrame = true;
    return realFrame((time) => (callback as FrameRequestCallback)(frameTime(time)));
  });
  // React renders in slices that it schedules this way, and that may change nothing in the document.
  wrap(MessagePort.prototype, "postMessage", (call, args) => {
    work.activity += 1;
    call(...args);
  });
  const logError = console.error;
  console.error = (...args: unknown[]) => {
    work.lastError = args.find((value) => value instanceof Error) ?? work.lastError;
    logError(...args);
  };
}
