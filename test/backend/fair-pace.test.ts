// @tags quick
import { expect, test } from "vitest";
import { FairPace } from "../../src/backend/api/fair-pace.ts";

test("an app starts requests at once while it is alone, and one by one beside another, however slow they are", async () => {
  const node = new FairPace();
  const [busy, other] = [node.forApp(), node.forApp()];
  let started = 0;
  const endless = () => new Promise(() => void ++started);
  for (let count = 0; count < 3; count += 1) {
    void busy(endless);
  }
  expect(started).toBe(3);

  expect(await other(async () => "answered")).toBe("answered");
  for (let count = 0; count < 3; count += 1) {
    void busy(endless);
  }
  await expect(other(() => Promise.reject(new Error("Refused")))).rejects.toThrow("Refused");
  expect(started).toBe(4);
  await expect.poll(() => started).toBe(6);
});
