import { createClient } from "@supabase/supabase-js";
import { afterAll } from "vitest";
import { keysOf } from "../../src/backend/api/keys.ts";
import { ScratchBackends } from "../../src/backend/scratch/scratch-backends.ts";
import { Tree } from "../../src/projects/tree.ts";
import { scratchDir, sharedCacheDir } from "./folders.ts";
import { scratchParts } from "./scratch-parts.ts";

export const PROJECT = { id: "one", accountId: null };
export const KEYS = keysOf("service key", PROJECT.id, { isScratch: true });

/** Scratch backends with no service around them. They stop after the test file. */
export function scratchBackends(parts = {}) {
  const dir = scratchDir();
  const backends = new ScratchBackends({ ...scratchParts(dir, sharedCacheDir), ...parts });
  afterAll(() => backends.close());
  return Object.assign(backends, { dir });
}

/** What the contract's files run on. `on-a-server.test.ts` gives them a Postgres server instead. */
export const contract = { backend: (tree) => scratchBackends().lease(PROJECT, tree) };

export function treeWith(migrations, files = {}) {
  const named = migrations.map((sql, index) => [`supabase/migrations/${index + 1}_step.sql`, sql]);
  return new Tree().with({ ...Object.fromEntries(named), ...files });
}

export function clientOf({ app }, key = app.anonKey, options = {}) {
  return createClient("http://app.localhost", key, {
    ...options,
    global: { fetch: (input, init) => app.fetch(new Request(input, init)) },
    auth: { persistSession: false, autoRefreshToken: false, ...options.auth },
  });
}

export async function userOf(scratch, email, options = {}) {
  const client = clientOf(scratch, scratch.app.anonKey, options);
  const session = await scratch.createUser(email, "correct horse");
  await client.auth.setSession(session);
  return Object.assign(client, { id: session.user.id });
}
