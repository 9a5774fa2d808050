import { expect, onTestFinished, test, vi } from "vitest";
import { Accounts } from "../../src/backend/hosted/accounts.ts";
import { Cipher } from "../../src/platform/store/cipher.ts";
import { localLocks } from "../../src/platform/store/turns.ts";
import { startFakeSupabase } from "../support/fake-supabase.ts";
import { newInstallation, openParts } from "../support/service.ts";

test("two nodes that refresh at once, as after a lost lock, keep the authorization", async () => {
  const fake = await startFakeSupabase();
  const { store, settings, projects, close } = await openParts({ ...(await newInstallation()), ...fake.env });
  onTestFinished(close);
  const { id } = await projects.create("App", projects.template("vite-react"));
  const [early, late] = [localLocks(), localLocks()].map(
    (locks) =>
      new Accounts({
        ...settings.supabase,
        database: store.database,
        locks,
        cipher: new Cipher("key"),
        publicUrl: "http://localhost:8787",
      }),
  );
  const consent = await fetch(await early.authorizeUrl(id), { redirect: "manual" });
  const { searchParams } = new URL(consent.headers.get("location"));
  await (await early.claim(searchParams.get("state"))).redeem(searchParams.get("code"));
  fake.accessTokens.clear();

  const send = globalThis.fetch;
  const spy = vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) => {
    if (String(url).endsWith("/oauth/token")) {
      spy.mockRestore();
      await early.projects(id);
    }
    return send(url, init);
  });

  expect(await late.projects(id)).toHaveLength(1);
  expect(fake.refreshes).toBe(2);
  expect(await early.status(id)).toMatchObject({ authorized: true });
});
