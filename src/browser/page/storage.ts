// Notes which keys of the browser's storage the app reads and changes.
import type { PageState } from "../observations.ts";
import { wrap } from "./work.ts";

/** Supabase's client keeps its session under these, and tests the storage with the others. */
const NOT_THE_APPS = /^(sb-|supabase\.|lswt-)/;
const DATABASE = "IndexedDB";

const read = new Set<string>();
const changed = new Set<string>();

export function takeStorageUse(): PageState["storage"] {
  const own = (keys: Set<string>) => [...keys].filter((key) => !NOT_THE_APPS.test(key));
  const use = { read: own(read), changed: own(changed) };
  read.clear();
  changed.clear();
  return use;
}

export function watchStorage(): void {
  const { getItem } = Storage.prototype;
  wrap(Storage.prototype, "getItem", (call, args) => {
    read.add(String(args[0]));
    return call(...args);
  });
  for (const name of ["setItem", "removeItem"]) {
    wrap(Storage.prototype, name, (call, args, storage) => {
      const key = String(args[0]);
      const before = getItem.call(storage, key);
      call(...args);
      if (getItem.call(storage, key) !== before) {
        changed.add(key);
      }
    });
  }
  wrap(IDBFactory.prototype, "open", (call, args) => {
    read.add(DATABASE);
    return call(...args);
  });
  for (const name of ["add", "put", "delete"]) {
    wrap(IDBObjectStore.prototype, name, (call, args) => {
      changed.add(DATABASE);
      return call(...args);
    });
  }
}
