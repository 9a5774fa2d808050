// @tags quick
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { rewritten } from "../../../src/preview/sandboxed/rewrite.ts";
import { sessionCookies } from "../../../src/preview/sandboxed/session-cookies.ts";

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

test("a server and a browser each see Supabase's session cookie under the name that they expect", () => {
  const request = new Request("http://shop.localhost/", {
    headers: { cookie: "a=1; sb-shop-auth-token.0=x" },
  });
  const { inward, outward } = sessionCookies(request, {});
  expect(inward(request).headers.get("cookie")).toBe("a=1; sb-127-auth-token.0=x");
  const headers = [
    ["set-cookie", "sb-127-auth-token=y; Path=/"],
    ["set-cookie", "a=2"],
  ];
  expect(outward(new Response("", { headers })).headers.getSetCookie()).toEqual([
    "sb-shop-auth-token=y; Path=/",
    "a=2",
  ]);
});
