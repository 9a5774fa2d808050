// Values that outlast this tab, and that every tab of the studio shares.
import { useMemo, useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
/** What the browser had no room for. */
const unstored = new Map<string, string>();

function announce(): void {
  for (const listener of listeners) {
    listener();
  }
}

addEventListener("storage", announce);
addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());

export function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

const textOf = (key: string): string | null => unstored.get(key) ?? localStorage.getItem(key);

export function readStored<Value>(key: string): Value | undefined {
  return JSON.parse(textOf(key) ?? "null") ?? undefined;
}

export function store(key: string, value: unknown): void {
  unstored.delete(key);
  try {
    value === undefined ? localStorage.removeItem(key) : localStorage.setItem(key, JSON.stringify(value));
  } catch {
    unstored.set(key, JSON.stringify(value));
  }
  announce();
}

export function storedKeys(prefix: string): string[] {
  return [...new Set([...Object.keys(localStorage), ...unstored.keys()])]
    .filter((key) => key.startsWith(prefix))
    .sort();
}

export function forgetStored(prefix: string): void {
  for (const key of storedKeys(prefix)) {
    store(key, undefined);
  }
}

export function useStored<Value>(key: string): [Value | undefined, (value: Value | undefined) => void] {
  const text = useSyncExternalStore(subscribe, () => textOf(key));
  const value = useMemo(() => JSON.parse(text ?? "null") ?? undefined, [text]);
  return [value, (next) => store(key, next)];
}
