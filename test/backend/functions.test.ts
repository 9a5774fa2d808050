import pLimit from "p-limit";
import { afterAll, expect, test } from "vitest";
import { Functions } from "../../src/backend/functions/functions.ts";
import { resolveRemote } from "../../src/backend/functions/imports.ts";
import { functionsIn } from "../../src/backend/functions/sources.ts";
import { visitorEnvironment } from "../../src/backend/owner/environment.ts";
import { functionsGate } from "../../src/gates/functions/functions-gate.ts";
import { packagePath } from "../../src/platform/package-info.ts";
import { loadPolicy } from "../../src/platform/policy/policy.ts";
import { checkConfigChange } from "../../src/platform/policy/supabase-config.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { KEYS, PROJECT, scratchBackends, treeWith } from "../support/scratch.ts";
import { NOTES } from "../support/supabase-client.ts";

const { packages } = await loadPolicy(packagePath("policies"));
const functions = new Functions({ cacheDir: sharedCacheDir, env: process.env, packages });
afterAll(() => functions.close());
const backends = scratchBackends({ functions });

const filesOf = (sources) =>
  Object.fromEntries(
    Object.entries(sources).map(([name, code]) => [`supabase/functions/${name}/index.ts`, code]),
  );
const logs = [];

function call(runner, tree, path, init = {}, rules = { hosts: [], allowPrivate: [] }) {
  const environment = visitorEnvironment({ variables: {}, secrets: {} }, rules, (entry) => logs.push(entry));
  const app = { owner: "one", isCheck: false, tree, keys: KEYS, backend: { kind: "proxied", environment } };
  return runner.fetch(app, new Request(`http://app.localhost/functions/v1/${path}`, init));
}

const signed = { headers: { authorization: `Bearer ${KEYS.anonKey}` } };

test.each([
  ["npm:stripe@^14.2", "npm:stripe@^14.2"],
  ["https://esm.sh/stripe@14.21.0?target=deno", "npm:stripe@14.21.0"],
  ["https://esm.sh/v135/@supabase/supabase-js@2", "npm:@supabase/supabase-js@2"],
  ["jsr:@supabase/supabase-js@2/cors", "npm:@supabase/supabase-js@2/cors"],
  ["https://deno.land/x/zod@v3.22.4/mod.ts", "npm:zod@3.22.4"],
  ["https://deno.land/std@0.168.0/node/crypto.ts", "node:crypto"],
  ["https://deno.land/std@0.168.0/node/_utils.ts", undefined],
  ["https://example.com/code.ts", undefined],
  ["npm:stripe@github:someone", undefined],
  ["stripe", undefined],
])("the import %s leads to %s", (specifier, target) => {
  expect(resolveRemote(specifier).target).toBe(target);
});

test("an agent may change only the functions' part of config.toml", () => {
  const before = Buffer.from('project_id = "shop"\r\n[api]\r\nport = 1\r\n');
  const change = (text) => () => checkConfigChange("supabase/config.toml", before, text);
  expect(change(`${before}[functions.hook]\nverify_jwt = false`)).not.toThrow();
  expect(change("[functions.hook]\nverify_jwt = false")).toThrow("protected");
  expect(change(null)).toThrow("protected");
});

test("a function needs a token unless config.toml says otherwise, gets its path, and streams", async () => {
  const echo = `export default { fetch: (request: Request) => new Response(request.body, {
    headers: { "x-path": new URL(request.url).pathname, "x-cookie": request.headers.get("cookie") ?? "none", "set-cookie": "a=b" } }) };`;
  const tree = treeWith([], {
    ...filesOf({ closed: echo, open: echo }),
    "supabase/config.toml": "\uFEFF[functions.open]\r\nverify_jwt = false\r\n",
  });
  expect((await call(functions, tree, "closed")).status).toBe(401);
  expect(
    (await call(functions, tree, "closed", { headers: { authorization: "Bearer made.up.token" } })).status,
  ).toBe(401);
  expect((await call(functions, tree, "missing", signed)).status).toBe(404);
  const response = await call(functions, tree, "open/deeper", {
    method: "POST",
    body: "Grüße",
    headers: { cookie: "c=d" },
  });
  expect(await response.text()).toBe("Grüße");
  expect(["x-path", "x-cookie", "set-cookie"].map((name) => response.headers.get(name))).toEqual([
    "/open/deeper",
    "none",
    null,
  ]);
});

test.each(["bubblewrap", "none"])(
  "with sandbox %s a function's fetch reaches a host only if the owner and the operator allow it",
  async (sandbox) => {
    const runner = new Functions({
      cacheDir: sharedCacheDir,
      env: { ...process.env, STAGEWRIGHT_SANDBOX: sandbox },
      packages,
    });
    const outside = await serveOnLoopback(() => new Response("Reached"));
    const { host } = new URL(outside);
    const tree = treeWith([], {
      ...filesOf({
        out: `import { z } from "zod"; Deno.serve(async () => new Response(await (await fetch(z.string().parse("${outside}"))).text()));`,
      }),
      "supabase/functions/out/deno.json": '{"imports": {"zod": "npm:zod@4"}}',
    });
    const answer = async (rules) => (await call(runner, tree, "out", signed, rules)).text();
    expect(await answer({ hosts: [], allowPrivate: [host] })).toContain("not among the hosts");
    expect(await answer({ hosts: ["127.0.0.1"], allowPrivate: [host] })).toContain("not among the hosts");
    expect(await answer({ hosts: [host], allowPrivate: [] })).toContain("private or local address");
    expect(await answer({ hosts: [host], allowPrivate: [host] })).toBe("Reached");
    await runner.close();
  },
);

test("a function that serves only as the main module is served", async () => {
  const guarded = 'if (import.meta.main) Deno.serve(() => new Response("up"));';
  const response = await call(functions, treeWith([], filesOf({ guarded })), "guarded", signed);
  expect(await response.text()).toBe("up");
});

test("a file of types that a function refers to is one of its files", () => {
  const types = "supabase/functions/_shared/runtime.d.ts";
  const typed = '/// <reference path="../_shared/runtime.d.ts" />';
  const [{ files, faults }] = functionsIn(treeWith([], { ...filesOf({ typed }), [types]: "" }), packages);
  expect({ hasIt: files.files.has(types), faults }).toEqual({ hasIt: true, faults: [] });
});

test("a function has no direct way out, and its failure is for the log and not for the visitor", async () => {
  const { port } = new URL(await serveOnLoopback(() => new Response("Reached")));
  const tree = treeWith(
    [],
    filesOf({
      direct: `Deno.serve(async () => { await Deno.connect({ hostname: "127.0.0.1", port: ${port} }); return new Response("Reached"); });`,
      broken: 'throw new Error("Private words");',
    }),
  );
  expect((await call(functions, tree, "direct", signed)).status).toBe(500);
  const response = await call(functions, tree, "broken", signed);
  expect([response.status, await response.text()]).toEqual([503, expect.not.stringContaining("Private")]);
  expect(logs.at(-1).message).toMatch(/Private words.*supabase\/functions\/broken\/index\.ts:1/s);
});

test("the gate names bad imports, type errors, a failed start and each function that hands out another user's rows", async () => {
  const withAdmin = (body) => `import { createClient } from "npm:@supabase/supabase-js@2";
const admin = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY")!);
Deno.serve(async (request) => {
  const { data: { user } } = await admin.auth.getUser(request.headers.get("Authorization")!.slice(7));
  const input = await request.json().catch(() => ({}));
  ${body}
});`;
  const signedIn = 'if (!user) return new Response("", { status: 401 });';
  const posts = `create table posts (id serial primary key, title varchar(40) not null check (length(title) > 2));
    grant select on posts to anon, authenticated; grant all on posts, notes to service_role;`;
  const tree = treeWith(
    [NOTES, posts],
    filesOf({
      all: withAdmin('return Response.json(await admin.from("notes").select());'),
      chosen: withAdmin(
        `${signedIn} return Response.json(await admin.from("notes").select().eq("user_id", input.userId));`,
      ),
      own: withAdmin(
        `${signedIn} return Response.json([input, await admin.from("notes").select().eq("user_id", user.id), await admin.from("posts").select()]);`,
      ),
      denied: '\nimport "npm:left-pad";',
      mistyped:
        "Deno.serve((request) => {\n  EdgeRuntime.waitUntil(Promise.resolve());\n  return new Response(request.nothing);\n});",
      untyped:
        "const add = (one) => one + 1; const sums = []; sums.push(add(1)); Deno.serve(() => Response.json(sums));",
      idle: "export {};",
      signing:
        'import { createHash } from "node:crypto"; Deno.serve(() => new Response(createHash("md5").digest("hex")));',
      // It loads React, which it names only as a peer.
      mailing:
        'import { Resend } from "https://esm.sh/resend@4.0.0"; Deno.serve(() => new Response(Resend.name));',
    }),
  );
  const scratch = await backends.lease(PROJECT, tree);

  const world = { scratch, traffic: { forget() {} }, inTurn: pLimit(1) };
  const { faults, gaps } = await functionsGate.check(
    { tree },
    { world, signal: new AbortController().signal },
  );
  scratch.release();
  const found = faults
    .map(({ file, line, message }) => `${file.split("/")[2]}:${line ?? ""} ${message}`)
    .sort();
  expect(found).toEqual([
    expect.stringMatching(/^all: .*notes\.body to a visitor/),
    expect.stringMatching(/^chosen: .*notes\.body to a signed-in stranger, for POST .*"userId":"<their id>"/),
    expect.stringMatching(/^denied:2 "left-pad" is not on the allow list/),
    expect.stringMatching(/^idle: .*serves nothing/s),
    "mistyped:3 Property 'nothing' does not exist on type 'Request'.",
  ]);
  expect(gaps).toEqual([]);
});
