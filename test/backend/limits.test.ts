// @tags again-on-shared-store
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { StagewrightClient } from "../../src/api/client.ts";
import { smallApp } from "../support/mcp-agent.ts";
import { isShared, startTestService } from "../support/service.ts";
import { SHOP } from "../support/shop-app.ts";
import { fetchByHost, signedUp, visitorOf } from "../support/supabase-client.ts";

const MIB = 2 ** 20;
const MORE = `create table messages (id serial primary key, body text not null, words tsvector);
alter table messages enable row level security;
create policy anyone on messages for insert with check (true);
create function slow() returns void language sql set search_path = '' as 'select pg_sleep(20) where current_setting(''request.path'', true) = ''/rpc/slow''';
grant execute on function slow to anon;`;

const service = await startTestService({ STAGEWRIGHT_TRUSTED_PROXIES: "1" });
const { api } = service;
const account = await api.createAccount({ name: "A user" });
const owner = new StagewrightClient({ url: service.url, token: (await api.createKey(account.id)).key });
const built = await service.project(smallApp(), SHOP, {
  name: "more",
  sql: MORE,
  access: { messages: ["public_insert"] },
});
const { id } = await owner.importZip(await api.exportZip(built.id));
const backend = owner.backend(id);
const connection = await api.supabase(id);
const ann = await signedUp(connection, "ann@example.com");

function post(path, body, from, headers = {}) {
  return fetchByHost(connection.url + path, {
    method: "POST",
    body: typeof body === "string" ? body : JSON.stringify(body),
    headers: {
      apikey: connection.anonKey,
      "content-type": "application/json",
      "x-forwarded-for": from,
      ...headers,
    },
  });
}
const answerOf = async (replying) => {
  const reply = await replying;
  return `${reply.status} ${reply.ok ? "" : ((body) => body.error_code ?? body.code)(await reply.json())}`.trim();
};
const signIn = (email, password, from) =>
  answerOf(post("/auth/v1/token?grant_type=password", { email, password }, from));

test("wrong passwords are limited for an address and for a caller, and right ones are not counted", async () => {
  await signedUp(connection, "bob@example.com");
  await backend.limits({ wrongPasswordsPerAddress: 2, wrongPasswordsPerCaller: 3 });
  for (let count = 0; count < 4; count += 1) {
    expect(await signIn("bob@example.com", "correct horse", "203.0.113.1")).toBe("200");
  }
  const guesses = await Promise.all(
    [2, 3, 4, 5].map((last) => signIn("bob@example.com", "guess", `203.0.113.${last}`)),
  );
  expect(guesses.sort()).toEqual([
    ...Array(2).fill("400 invalid_credentials"),
    ...Array(2).fill("429 over_request_rate_limit"),
  ]);
  for (const name of ["a", "b", "c"]) {
    await signIn(`${name}@example.com`, "guess", "203.0.113.9");
  }
  expect(await signIn("ann@example.com", "correct horse", "203.0.113.9")).toBe("429 over_request_rate_limit");
  expect(await signIn("ann@example.com", "correct horse", "203.0.113.10")).toBe("200");
});

test("sign-ups and mails are limited for a caller, who can't pose as another", async () => {
  await backend.limits({ signUpsPerCaller: 1, mailsPerCaller: 1 });
  const signUp = (name, from) =>
    answerOf(post("/auth/v1/signup", { email: `${name}@example.com`, password: "correct horse" }, from));
  expect(await signUp("one", "203.0.113.20")).toBe("200");
  expect(await signUp("two", "198.51.100.7, 203.0.113.20")).toBe("429 over_request_rate_limit");
  const recover = () => answerOf(post("/auth/v1/recover", { email: "ann@example.com" }, "203.0.113.21"));
  expect([await recover(), await recover()]).toEqual(["200", expect.stringMatching(/^429 over_/)]);
});

test("a slow statement is stopped, and a stranger can store only so much", async () => {
  await backend.limits({ visitorStatementSeconds: 1, strangerBytesPerHour: MIB });
  expect((await visitorOf(connection).rpc("slow")).error.code).toBe("57014");
  const write = (from) => post("/rest/v1/messages", { body: "x".repeat(0.6 * MIB) }, from);
  expect([(await write("203.0.113.30")).status, (await write("203.0.113.30")).status]).toEqual([201, 429]);
  expect((await write("203.0.113.31")).status).toBe(201);
});

test("past its bytes an app can read and delete, its owner sees the use, and an account has a limit of its own", async () => {
  const upload = async (name) =>
    (await ann.storage.from("receipts").upload(name, new Uint8Array(0.6 * MIB))).error;
  await ann.from("notes").insert({ body: "First" }).throwOnError();
  await backend.limits({ fileBytes: MIB, rowBytes: 1 });
  expect(await upload("a")).toBeNull();
  expect(await upload("b")).toMatchObject({
    statusCode: "413",
    message: expect.stringContaining("raise the limit"),
  });
  expect((await ann.from("notes").insert({ body: "Second" })).error.code).toBe("25006");
  expect((await ann.from("notes").delete().eq("body", "First").select()).data).toHaveLength(1);
  expect((await backend.limits()).use.fileBytes).toBe(Math.floor(0.6 * MIB));

  await backend.limits({ fileBytes: 100 * MIB, rowBytes: 100 * MIB });
  expect(await upload("b")).toBeNull();
  await api.updateAccount(account.id, { limits: { storageBytes: MIB } });
  expect((await backend.limits()).account.limit).toBe(MIB);
  expect((await upload("c")).message).toContain("account has used");
  await api.updateAccount(account.id, { limits: { storageBytes: 100 * MIB } });
  await backend.limits();
});

test.each([
  [
    "empty JSON to Storage",
    () => post("/storage/v1/object/list/receipts", "", "", { authorization: `Bearer ${connection.anonKey}` }),
  ],
  [
    "cut-off JSON to Storage",
    () =>
      post("/storage/v1/object/move", '{"bucketId": "rec', "", {
        authorization: `Bearer ${connection.anonKey}`,
      }),
  ],
  ["NUL in a key", () => post("/storage/v1/object/receipts/a%00b", "x", "")],
  [
    "half a pair in a user's details",
    () =>
      post(
        "/auth/v1/signup",
        '{"email":"odd@example.com","password":"correct horse","data":{"a":"\\ud83d"}}',
        "203.0.113.40",
      ),
  ],
  [
    "a bad token in a signed link",
    () => fetchByHost(`${connection.url}/storage/v1/object/sign/receipts/a?token=bad`),
  ],
  [
    "an expired signed link",
    async () => {
      const { signedUrl } = (await ann.storage.from("receipts").createSignedUrl("a", 1)).data;
      await sleep(2000);
      return fetchByHost(signedUrl);
    },
  ],
])("%s gets a 400", async (_name, send) => {
  expect((await send()).status).toBe(400);
});

test("5,000 brackets in a search get a 400, unless Postgres has the stack for them", async () => {
  const search = `${"(".repeat(5000)}a${")".repeat(5000)}`;
  const reply = await fetchByHost(
    `${connection.url}/rest/v1/offers?apikey=${connection.anonKey}&title=fts.${search}`,
  );
  expect(reply.status).toBe(isShared ? 200 : 400);
});

test("an export is of one moment, while rows are deleted under it", async () => {
  await backend.query(
    "delete from messages; insert into messages (body) select n from generate_series(1, 30000) n",
  );
  const reply = await service.fetch(backend.csvPath("messages"));
  let csv = "";
  for await (const text of reply.body.pipeThrough(new TextDecoderStream())) {
    csv += text;
    if (csv.includes(",100,")) {
      await backend.query("delete from messages where id in (select id from messages order by id limit 50)");
    }
  }
  const numbers = csv
    .trim()
    .split("\r\n")
    .slice(1)
    .map((line) => Number(line.split(",")[1]));
  expect(numbers).toEqual(Array.from({ length: 30_000 }, (_, index) => index + 1));
});
