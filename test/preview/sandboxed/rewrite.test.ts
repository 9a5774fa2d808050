import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { rewritten } from "../../../src/preview/sandboxed/rewrite.ts";

const addresses = { from: "http://127.0.0.1:54321/_supabase", to: "http://app.localhost/_supabase" };

test("a page is rewritten the same wherever its chunks end", async () => {
  const page = Buffer.from(`<head lang="é"></head><header>é <img src="${addresses.from}/a.png"> http`);
  for (let cut = 0; cut <= page.length; cut += 1) {
    const chunks = Readable.from([page.subarray(0, cut), page.subarray(cut)]);
    expect(await text(rewritten(chunks, { ...addresses, isScript: false, head: "<!--ü $&-->" }))).toBe(
      `<head lang="é"><!--ü $&--></head><header>é <img src="${addresses.to}/a.png"> http`,
    );
  }
});

test("a script keeps its columns", async () => {
  const script = `connect("${addresses.from}");next()`;
  const result = await text(
    rewritten(Readable.from([Buffer.from(script)]), { ...addresses, isScript: true }),
  );
  expect(result).toContain('location.origin+"/_supabase"');
  expect(result.indexOf("next")).toBe(script.indexOf("next"));
});
