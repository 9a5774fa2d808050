/**
 * Runs in a previewed page, from its source text, before the app does. The studio keeps the app's sign-in,
 * because each version has an origin of its own, and a browser may deny a frame its storage altogether.
 * The items come in the frame's name, the one thing that can be read without waiting.
 */
export function storageBridge(origins: string[]): void {
  type Items = Record<string, string>;
  // Anyone but the user gets a storage apart from the browser's own.
  const APART = "stagewright:apart:";
  const PREFIX = window.name.startsWith(APART) ? APART : "stagewright:";
  const parentOrigin = location.ancestorOrigins?.[0];
  const isStranger = parentOrigin && parentOrigin !== "null" && !origins.includes(parentOrigin);
  if (window.parent === window || isStranger || !window.name.startsWith(PREFIX)) {
    return;
  }
  // null: the studio has none yet, and takes what this origin holds.
  const given: Items | null = JSON.parse(window.name.slice(PREFIX.length));

  // supabase-js names its key after the host, which differs between versions.
  const own = `sb-${location.hostname.split(".")[0]}-`;
  const ANY_VERSION = "sb-@-";
  const isSession = (key: string) => /^sb-.+-auth-token/.test(key);

  class MemoryStorage {
    get length(): number {
      return Object.keys(this).length;
    }
    key(index: number): string | null {
      return Object.keys(this)[index] ?? null;
    }
    getItem(key: string): string | null {
      return Object.getOwnPropertyDescriptor(this, key)?.value ?? null;
    }
    setItem(key: string, value: string): void {
      Object.defineProperty(this, key, {
        value: String(value),
        enumerable: true,
        configurable: true,
        writable: true,
      });
    }
    removeItem(key: string): void {
      Reflect.deleteProperty(this, key);
    }
    clear(): void {
      for (const key of Object.keys(this)) {
        this.removeItem(key);
      }
    }
  }

  let isInMemory = PREFIX === APART;
  try {
    localStorage.getItem("");
  } catch {
    isInMemory = true;
  }
  if (isInMemory) {
    for (const name of ["localStorage", "sessionStorage"]) {
      Object.defineProperty(window, name, { value: new MemoryStorage(), configurable: true });
    }
  }
  const storage = localStorage;
  const isKept = (key: string) => isInMemory || isSession(key);

  if (given) {
    for (const key of Object.keys(storage).filter(isKept)) {
      storage.removeItem(key);
    }
    for (const [key, value] of Object.entries(given).filter(([name]) => isKept(name))) {
      storage.setItem(key.replace(ANY_VERSION, own), value);
    }
  }

  function report(): void {
    const keys = Object.keys(storage).filter(isKept);
    const items = Object.fromEntries(
      keys.map((key) => [key.replace(own, ANY_VERSION), storage.getItem(key)]),
    );
    const name = PREFIX + JSON.stringify(items);
    if (name !== window.name) {
      window.name = name;
      for (const origin of origins.filter(
        (one) => !parentOrigin || parentOrigin === "null" || one === parentOrigin,
      )) {
        window.parent.postMessage({ source: "stagewright", type: "storage", items }, origin);
      }
    }
  }
  const methods = Object.getPrototypeOf(storage);
  for (const name of ["setItem", "removeItem", "clear"]) {
    const original = methods[name];
    methods[name] = function (this: Storage, ...values: string[]) {
      original.apply(this, values);
      if (this === storage) {
        report();
      }
    };
  }
  report();
}
