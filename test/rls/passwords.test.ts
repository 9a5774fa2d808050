import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { ownedTable } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const SECRET = "plum-tree-77";
const hashed = (value) => `extensions.crypt(${value}, extensions.gen_salt('bf'))`;
const account = (address, password) =>
  `insert into auth.users (id, email, encrypted_password) values (gen_random_uuid(), '${address}', ${password});`;
const logins = (table, value) => `create table ${table} (name text, password_hash text);
  alter table ${table} enable row level security; insert into ${table} (name, password_hash) values ('pat', ${value});`;

afterAll(() => gate.close());

it.each([
  ["an administrator's account", account("admin@example.com", hashed(`'${SECRET}'`)), "reject"],
  ["an ordinary account", account("pat@example.com", hashed(`'${SECRET}'`)), "review"],
  [
    "a change of password in a block",
    `do $$ begin update auth.users set encrypted_password = ${hashed(`'${SECRET}'`)} where email = 'pat@example.com'; end $$;`,
    "review",
  ],
  ["the app's own table of administrators", logins("admin_logins", `'${SECRET}'`), "reject"],
  ["a random password", account("admin@example.com", hashed("gen_random_uuid()::text")), "accept"],
  ["a hash", logins("admin_logins", `'$2a$10$${"x".repeat(53)}'`), "accept"],
  ["an example in a comment", `-- ${hashed(`'${SECRET}'`)}\n${ownedTable("notes")}`, "accept"],
])("the verdict on %s", async (_what, sql, verdict) => {
  const result = await gate.check({ sql });
  expect(result.verdict).toBe(verdict);
  expect(JSON.stringify(result.findings)).not.toContain(SECRET);
});

it("a password in an old file is reported for the project, and not against a new migration", async () => {
  const old = `select 1;\n${account("admin@example.com", hashed(`'${SECRET}'`))}`;
  expect((await gate.checkFiles([{ name: "1.sql", sql: old }])).findings).toMatchObject([
    { code: "escalation", file: "1.sql", line: 2 },
  ]);
  expect((await gate.check({ history: [old], sql: ownedTable("notes") })).verdict).toBe("accept");
});
