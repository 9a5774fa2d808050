import { randomBytes } from "node:crypto";
import { deriveKey } from "./cipher.ts";
import { SERVICE_KEY_FILE } from "./data-folder.ts";
import { readFact, writeFact } from "./facts.ts";
import type { Store } from "./store.ts";

export async function storedKey({ keys }: Store, name: string): Promise<string | undefined> {
  return (await keys.get(name))?.toString().trim() || undefined;
}

/** A random value that is made on first use. */
export function lastingKey(store: Store, name: string): Promise<string> {
  return store.locks.take(`key ${name}`, async ({ signal }) => {
    const stored = await storedKey(store, name);
    const key = stored ?? randomBytes(32).toString("base64url");
    if (!stored) {
      signal.throwIfAborted();
      await store.keys.put(name, Buffer.from(key));
    }
    return key;
  });
}

function hashOf(key = ""): string {
  return deriveKey(key, "recognition").toString("hex");
}

/** A node with the wrong bucket would find no repository, and would write where no other node looks. */
async function checkBucketBelongs(store: Store): Promise<void> {
  const expected = await readFact(store.database, "service key hash");
  if (expected && expected !== hashOf(await storedKey(store, SERVICE_KEY_FILE))) {
    throw new Error(
      "This database belongs with another bucket. Give STAGEWRIGHT_S3_BUCKET and STAGEWRIGHT_S3_PREFIX as on the other nodes.",
    );
  }
  for await (const _ of expected ? [] : store.blobs.list("projects")) {
    throw new Error(
      "This bucket holds projects that the database doesn't know. Correct STAGEWRIGHT_DATABASE_URL, or use another STAGEWRIGHT_S3_PREFIX.",
    );
  }
}

export async function serviceKeyOf(store: Store): Promise<string> {
  if (store.shared && !(await readFact(store.database, "restore began"))) {
    await checkBucketBelongs(store);
  }
  const key = await lastingKey(store, SERVICE_KEY_FILE);
  await writeFact(store.database, "service key hash", hashOf(key));
  return key;
}
