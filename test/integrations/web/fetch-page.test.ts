// @tags quick
import { gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { Conversions } from "../../../src/integrations/conversions.ts";
import { fetchPage } from "../../../src/integrations/web/fetch-page.ts";
import { searchWeb } from "../../../src/integrations/web/web-search.ts";
import { publicAddresses } from "../../../src/platform/public-address.ts";
import { serveOnLoopback } from "../../support/loopback.ts";

const conversions = new Conversions();
afterAll(() => conversions.close());
const { signal } = new AbortController();

const visited = [];
const html = (body, type = "text/html", headers = {}) =>
  new Response(body, { headers: { "content-type": type, ...headers } });
const origin = await serveOnLoopback((request) => {
  const url = new URL(request.url);
  visited.push(url.hostname);
  const pages = {
    "/": () => html('<h1>Crêpes</h1><script>secret()</script><p>See <a href="/more">more</a>.</p>'),
    "/latin": () => html(Buffer.from("<p>Crêpes</p>", "latin1"), "text/html; charset=ISO-8859-1"),
    "/meta": () => html(Buffer.from('<meta charset="ISO-8859-1"><p>Crêpes</p>', "latin1")),
    "/notes": () => html("Send charset=utf-16 for crêpes", "text/markdown"),
    "/feed": () => html("<feed/>", "application/atom+xml"),
    "/word": () => html("PK", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    "/go": () => Response.redirect(url.searchParams.get("to")),
    "/loop": () => Response.redirect(url),
    "/bomb": () => html(gzipSync(Buffer.alloc(200_000)), "text/html", { "content-encoding": "gzip" }),
    "/video": () => html("…", "video/mp4"),
    "/slow": () =>
      html(new ReadableStream({ start: (controller) => controller.enqueue(Buffer.from("<p>")) })),
  };
  return pages[url.pathname]?.() ?? new Response("", { status: 404 });
});
const at = (host, path) => `http://${host}:${new URL(origin).port}${path}`;

// Every name leads to the test's own server, and only one of them is listed.
const fetchAs = (url, seconds = 20) =>
  fetchPage(url, {
    limits: { seconds, maxBytes: 100_000, maxRedirects: 3, allowPrivate: ["listed.test"] },
    resolve: async () => [{ address: "127.0.0.1", family: 4 }],
    conversions,
    signal,
  });

test("a page comes back as Markdown, in its own charset and after a redirect", async () => {
  const page = await fetchAs(at("listed.test", `/go?to=${at("listed.test", "/")}`));
  expect(page).toEqual({
    url: at("listed.test", "/"),
    text: `# Crêpes\n\nSee [more](${at("listed.test", "/more")}).`,
  });
  expect((await fetchAs(at("listed.test", "/latin"))).text).toBe("Crêpes");
});

test("only HTML can name its charset in its own text", async () => {
  expect((await fetchAs(at("listed.test", "/meta"))).text).toBe("Crêpes");
  expect((await fetchAs(at("listed.test", "/notes"))).text).toBe("Send charset=utf-16 for crêpes");
});

test("a format built on XML is read as text", async () => {
  expect((await fetchAs(at("listed.test", "/feed"))).text).toBe("<feed/>");
});

test("a private address is refused after DNS, in any spelling and on a redirect", async () => {
  for (const host of ["other.test", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
    await expect(fetchAs(at(host, "/"))).rejects.toThrow("private or local");
    await expect(fetchAs(at("listed.test", `/go?to=${at(host, "/")}`))).rejects.toThrow("private or local");
  }
  expect(new Set(visited)).toEqual(new Set(["listed.test"]));
});

// These only classify addresses. Nothing is connected to.
const judge = (addresses, allowPrivate = []) =>
  publicAddresses(new URL("http://site.test"), allowPrivate, async () =>
    addresses.map((address) => ({ address })),
  );

test.each([
  "10.1.2.3",
  "172.20.0.1",
  "192.168.1.1",
  "169.254.1.1",
  "100.64.0.1",
  "0.0.0.0",
  "::1",
  "::7f00:1",
  "fe80::1",
  "fd00::1",
  "64:ff9b::a00:1",
])("%s is not public, even beside a public address", async (address) => {
  await expect(judge(["2400::1", address])).rejects.toThrow("private or local");
});

test("public addresses pass, and so does a range that the operator lists", async () => {
  expect(await judge(["2400::1", "10.1.2.3"], ["10.1.0.0/16"])).toHaveLength(2);
});

test.each([
  ["/bomb", /is over/],
  ["/loop", /redirects more than 3/],
  ["/video", /not a page/],
  ["/word", /not a page/],
  ["/missing", /404/],
  ["/go?to=file:///tmp", /Only http/],
])("%s is refused with the cause", async (path, cause) => {
  await expect(fetchAs(at("listed.test", path))).rejects.toThrow(cause);
});

test("a page that never ends meets the time limit", async () => {
  await expect(fetchAs(at("listed.test", "/slow"), 0.3)).rejects.toThrow("took longer than 0.3 seconds");
});

test("either search provider gives titles, links and snippets", async () => {
  const url = await serveOnLoopback((request) => {
    const { pathname, searchParams } = new URL(request.url);
    const hit = { title: searchParams.get("q"), url: "https://site.test/" };
    if (pathname === "/search" && searchParams.get("format") === "json") {
      return Response.json({ results: [{ ...hit, content: "Found" }] });
    }
    const isSignedIn =
      pathname === "/res/v1/web/search" && request.headers.get("x-subscription-token") === "key";
    return isSignedIn
      ? Response.json({ web: { results: [{ ...hit, description: "Found" }] } })
      : new Response("", { status: 422 });
  });
  const expected = [{ title: "a & b", url: "https://site.test/", snippet: "Found" }];
  expect(await searchWeb({ url }, "a & b", signal)).toEqual(expected);
  expect(await searchWeb({ url, braveKey: "key" }, "a & b", signal)).toEqual(expected);
  await expect(searchWeb({ url, braveKey: "wrong" }, "a", signal)).rejects.toThrow("BRAVE_API_KEY");
  await expect(searchWeb({}, "a", signal)).rejects.toThrow("STAGEWRIGHT_SEARCH_URL");
});

test("a SearXNG behind a password gets it as a header", async () => {
  const url = await serveOnLoopback((request) =>
    request.headers.get("authorization") === `Basic ${Buffer.from("me:crêpe@home").toString("base64")}`
      ? Response.json({ results: [] })
      : new Response("", { status: 401 }),
  );
  expect(await searchWeb({ url: url.replace("//", "//me:crêpe%40home@") }, "a", signal)).toEqual([]);
  await expect(searchWeb({ url }, "a", signal)).rejects.toThrow("answered 401");
});
