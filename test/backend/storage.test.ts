import { expect, test } from "vitest";
import { clientOf, contract, KEYS, treeWith } from "../support/scratch.ts";

const scratch = await contract.backend(treeWith([]));
const { storage } = clientOf(scratch, KEYS.secretKey);
await storage.createBucket("docs", { fileSizeLimit: "1kb" });
const docs = storage.from("docs");
await docs.upload("a/one two.txt", "One", { metadata: { by: "ann" } });

test("the secret key passes the policies, and a bucket's limit may have a unit", async () => {
  expect(await (await docs.download("a/one two.txt")).data.text()).toBe("One");
  expect((await clientOf(scratch).storage.from("docs").download("a/one two.txt")).error).not.toBeNull();
  expect((await docs.upload("large.txt", "x".repeat(1001))).error.message).toContain("maximum allowed size");
});

test("several links are signed at once, each with its own outcome", async () => {
  const { data } = await docs.createSignedUrls(["a/one two.txt", "missing"], 60);
  expect(data).toMatchObject([{ error: null }, { path: "missing", signedUrl: null }]);
  expect(await (await scratch.app.fetch(new Request(data[0].signedUrl))).text()).toBe("One");
});

test("a copy, an object's details and a paged list answer as Supabase's do", async () => {
  expect((await docs.copy("a/one two.txt", "b.txt")).data).toEqual({ path: "docs/b.txt" });
  expect((await docs.info("a/one two.txt")).data).toMatchObject({ size: 3, metadata: { by: "ann" } });
  const { data } = await docs.listV2({ with_delimiter: true, limit: 1 });
  expect(data).toMatchObject({ folders: [{ name: "a/" }], objects: [], hasNext: true });
  const rest = await docs.listV2({ with_delimiter: true, cursor: data.nextCursor });
  expect(rest.data).toMatchObject({ objects: [{ name: "b.txt" }], hasNext: false });
});
