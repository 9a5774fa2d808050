import { AsyncLocalStorage } from "node:async_hooks";

/** The name of whoever sent the request that is being answered. A commit that is made for them carries it. */
export const requestAuthor = new AsyncLocalStorage<string | undefined>();
