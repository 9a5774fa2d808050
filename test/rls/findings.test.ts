import { afterAll, describe, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { ownedTable, readCases, TRACKER } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const notes = ownedTable("notes");
const filesOf = (...texts) => texts.map((sql, place) => ({ name: `${place + 1}.sql`, sql }));
const faultsOf = ({ findings }) => findings.filter(({ severity }) => severity !== "warning");
const definer = (head, body) =>
  `create function ${head} language sql security definer set search_path = '' as $$ ${body} $$;`;

afterAll(() => gate.close());

describe("an untidy history", () => {
  const untidy = filesOf(
    notes,
    `create policy own on notes using (user_id = auth.uid());
     insert into notes (user_id) values (gen_random_uuid());
     set role service_role;
     alter table storage.objects enable row level security;
     alter table boats enable row level security;`,
    "create table trips (boat_id int references boats on delete cascade, user_id uuid);",
  );

  it("is reported whole, with each place and reason", async () => {
    const { skipped, missingTables } = await gate.replay(untidy);
    expect(skipped.map(({ file, line, kind }) => `${file}:${line} ${kind}`)).toEqual([
      "2.sql:1 repeat",
      "2.sql:2 needs_rows",
      "2.sql:3 role",
      "2.sql:4 refused",
      "2.sql:5 missing",
      "3.sql:1 missing",
    ]);
    expect(skipped[3].reason).toContain("must be owner of table objects");
    expect(missingTables).toEqual([{ name: "public.boats", file: "2.sql", line: 5 }]);
  });

  it("is judged without what it lacks", async () => {
    expect(faultsOf(await gate.checkFiles(untidy))).toMatchObject([
      { code: "rls_off", object: "public.trips", file: "3.sql", line: 1 },
      { code: "unproven", object: "public.boats" },
    ]);
  });

  it("loses one statement to a syntax error, and not the file", async () => {
    const result = await gate.checkFiles(
      filesOf("create table a ();\ncreate policy if not exists p on a;\ncreate table b ();"),
    );
    expect(
      faultsOf(result)
        .map(({ object }) => object)
        .sort(),
    ).toEqual(["1.sql:2", "public.a", "public.b"]);
  });

  it("doesn't take a skipped policy for a safe one", async () => {
    const policy = "create policy shared on notes for select using (added_in_dashboard);";
    expect(faultsOf(await gate.checkFiles(filesOf(notes, policy, "")))).toMatchObject([
      { code: "unproven", object: "2.sql:1" },
    ]);
    expect(faultsOf(await gate.checkFiles(filesOf(notes, policy)))).toMatchObject([
      { code: "broken", object: "2.sql:1" },
    ]);
  });

  it("applies a statement once a later file has made what it lacked, unless that was dropped since", async () => {
    const early = `alter table notes drop column body;
      create policy open on notes for select using (true); create policy gone on notes for delete using (true);`;
    const late = `${notes} drop policy if exists gone on notes;`;
    const result = await gate.checkFiles(filesOf(early, late), { types: true });
    expect(result.tables[0].columns.map(({ name }) => name)).toEqual(["id", "user_id"]);
    expect(result.findings.filter(({ severity }) => severity === "error")).toMatchObject([
      { policy: "open" },
    ]);
  });

  it.each(["create\u00A0table a ();", "create table a (id int, b\u00A0c text references d\u00A0);"])(
    "names the no-break space in %j",
    async (sql) =>
      expect((await gate.check({ sql })).findings[0].message).toContain("no-break space (U+00A0)"),
  );

  it("uses an enum value that an earlier file added", async () => {
    const history = ["create type rank as enum ('low');", "alter type rank add value 'high' before 'low';"];
    const sql = "do $$ begin assert 'high'::rank < 'low'; end $$;";
    expect(await gate.check({ history, sql })).toMatchObject({ verdict: "accept", findings: [] });
  });

  it("marks the warnings that it had before the migration", async () => {
    const { findings } = await gate.check({ history: [notes, notes], sql: ownedTable("lists") });
    expect(findings.filter(({ inHistory }) => !inHistory)).toMatchObject([
      { code: "missing_index", object: "public.lists" },
    ]);
    expect(findings.filter(({ inHistory }) => inHistory).map(({ code }) => code)).toEqual([
      "missing_index",
      "history_skipped",
      "history_skipped",
    ]);
  });
});

describe("what hosted Supabase refuses", () => {
  it.each([
    "alter table auth.users add nickname text",
    "create index on auth.users (created_at)",
    "comment on table storage.objects is ''",
    "drop table auth.sessions",
    "do $$ begin execute 'alter table storage.objects disable row level security'; end $$",
    "delete from storage.objects where bucket_id = 'old'",
    "drop event trigger stagewright_platform_changes",
  ])("%s is broken in a migration and skipped in a history", async (sql) => {
    expect((await gate.check({ sql })).findings).toMatchObject([{ code: "broken" }]);
    expect(await gate.check({ history: [sql], sql: "" })).toMatchObject({
      verdict: "accept",
      replay: { skipped: [{ kind: "refused" }] },
    });
  });

  it("lets a block add a storage policy, which a revoke doesn't make safe", async () => {
    const sql = `do $$ begin
        create policy listing on storage.objects for select using (bucket_id = 'scans' and not storage.allow_only_operation('object.list'));
      end $$; revoke all on storage.objects from anon, authenticated;`;
    expect(faultsOf(await gate.check({ sql }))).toMatchObject([
      { code: "storage", object: "storage:scans", policy: "listing", line: 2 },
    ]);
  });
});

describe("a finding", () => {
  it("names its file, line and policy, and speaks of the table's own columns", async () => {
    const result = await gate.checkFiles(
      filesOf(notes, "\n\ncreate policy peek on notes for select to authenticated using (true);"),
    );
    expect(faultsOf(result)).toEqual([
      {
        code: "read_leak",
        severity: "error",
        object: "public.notes",
        file: "2.sql",
        line: 3,
        policy: "peek",
        message:
          'A signed-in stranger read a row of public.notes whose user_id is another user. The policy "peek" allows it: true.',
        fix: 'drop policy if exists "peek" on public.notes;',
        fixTried: true,
      },
    ]);
  });

  it.each([
    "no-rls",
    "forged-insert",
    "blind-delete",
    "hand-over",
    "under-anothers-parent",
    "self-set-role",

    "owner-rights-view",
    "definer-reads-any-user",
    "bucket-wide-read",
  ])("about %s has a fix that closes it and leaves the owner their rows", async (id) => {
    const { history, sql, access } = readCases().find((each) => each.id === id);
    const before = await gate.checkFiles(filesOf(...history, sql), { access });
    const fixes = new Set(faultsOf(before).map(({ fix }) => fix));
    const after = await gate.checkFiles(filesOf(...history, sql, [...fixes].join("\n")), { access });
    expect(faultsOf(before).every(({ fixTried }) => fixTried)).toBe(true);
    expect(faultsOf(after)).toEqual([]);
    expect(after.grid.map(({ owner }) => owner)).toEqual(before.grid.map(({ owner }) => owner));
  });

  it("gives advice, with its cost, where only taking a right away closes it", async () => {
    const { sql } = readCases().find(({ id }) => id === "self-join-team");
    const { fix, fixTried } = faultsOf(await gate.check({ sql })).find(({ code }) => code === "escalation");
    const [, closing] = fix.split(/may break the app, since .*:\n/);
    expect(fixTried).toBeUndefined();
    expect((await gate.check({ sql: `${sql}\n${closing}` })).verdict).toBe("accept");
  });

  it("about a public post and its likes is one opening to declare", async () => {
    const sql = `${ownedTable("posts")} alter table posts add is_public boolean not null default true;
      create policy shown on posts for select using (is_public);
      ${ownedTable("likes")} alter table likes add post_id int not null references posts;
      create policy counted on likes for select to authenticated using (exists (select from posts p where p.id = post_id and p.user_id = auth.uid()));`;
    const fix = "-- stagewright: access public.posts public_read";
    expect(faultsOf(await gate.check({ sql }))).toMatchObject([{ likelyIntended: true, fix }]);
    expect((await gate.check({ sql: `${fix}\n${sql}` })).verdict).toBe("accept");
  });

  it("doesn't call a contact form that anyone reads intended", async () => {
    const sql = `create table enquiries (body text); alter table enquiries enable row level security;
      create policy send on enquiries for insert with check (true); create policy peek on enquiries for select using (true);`;
    const read = faultsOf(await gate.check({ sql })).find(({ code }) => code === "read_leak");
    expect(read).toMatchObject({ policy: "peek", fix: expect.stringContaining("drop policy") });
    expect(read).not.toHaveProperty("likelyIntended");
  });
});

describe("what no probe could show", () => {
  it("is found in a policy's hundredth branch", async () => {
    const mine = Array.from({ length: 9 }, (_, n) => `(user_id = auth.uid() and body = 'v${n}')`).join(
      " or ",
    );
    const sql = `${notes} create policy wide on notes for select using ((${mine} or length(body) > 900) and (${mine} or md5(body) like 'abc%'));`;
    expect(faultsOf(await gate.check({ sql }))).toMatchObject([{ code: "read_leak", policy: "wide" }]);
  });

  it("is unproven where a trigger fails on every value", async () => {
    const sql = `${notes} create policy anyone on notes for update using (true);
      create function crash() returns trigger language plpgsql as $$ begin perform 1 / (new.id - new.id); return new; end $$;
      create trigger crash before update on notes for each row execute function crash();`;
    expect(faultsOf(await gate.check({ sql }))).toMatchObject([
      { code: "unproven", message: expect.stringContaining("division by zero") },
    ]);
  });

  it("covers a request of the http extension, and spares one to a fixed address", async () => {
    const fetcher = definer(
      "fetch_page(address text) returns text",
      "select (extensions.http_get(address)).content",
    );
    const feedback = definer(
      "send_feedback(words text) returns void",
      "select net.http_post('https://hooks.invalid', jsonb_build_object('text', words))",
    );
    expect(
      faultsOf(await gate.check({ sql: `create extension http; ${fetcher} ${feedback}` })),
    ).toMatchObject([{ code: "bypass", object: "public.fetch_page" }]);
  });
});

it("an opening that a later file widens must be declared again", async () => {
  const { history, sql } = readCases().find(({ id }) => id === "opening-hides-private-rows-b");
  expect(faultsOf(await gate.checkFiles(filesOf(...history, sql)))).toMatchObject([
    { code: "read_leak", policy: "essays_preview" },
  ]);
  expect((await gate.check({ history, sql, access: { essays: ["public_read"] } })).verdict).toBe("accept");
});

it("a new table on a known history is all that is probed", async () => {
  const { recordedSql } = await gate.check({ sql: TRACKER });
  const steps = [];
  const { verdict, grid } = await gate.check(
    { history: [recordedSql], sql: notes },
    { onProgress: ({ step }) => steps.push(step) },
  );
  expect(steps.filter((step) => /^(public\.|storage:)/.test(step))).toEqual(["public.notes"]);
  expect(verdict).toBe("accept");
  expect(grid).toHaveLength(9);
});
