// @tags quick
import { expect, test } from "vitest";
import { Cipher } from "../../../src/platform/store/cipher.ts";

test("a sealed value opens only whole, with its key and for its owner", () => {
  const cipher = new Cipher("service key");
  const sealed = cipher.seal("tøken", "a");
  expect(cipher.open(sealed, "a")).toBe("tøken");
  expect(cipher.seal("tøken", "a")).not.toBe(sealed);
  expect(cipher.open(sealed, "b")).toBeUndefined();
  expect(cipher.open(sealed.slice(0, -2), "a")).toBeUndefined();
  expect(cipher.open("v1.", "a")).toBeUndefined();
  expect(new Cipher("another key").open(sealed, "a")).toBeUndefined();
});
