// Apps' databases on a real Postgres server.
import { expect, test } from "vitest";
import { cloneOf } from "../support/git.ts";
import { expectAllOf65828ef, releasedFolder } from "../support/released-data.ts";
import { databasesOf, sharedServers, spawnCli, startTestService, testEnv } from "../support/service.ts";
import { migrationFile } from "../support/shop-app.ts";
import { visitorOf } from "../support/supabase-client.ts";

const { apps } = await sharedServers();
const url = apps.urlOf("postgres");
const service = await startTestService({
  ...releasedFolder("65828ef"),
  STAGEWRIGHT_API_TOKEN: "",
  STAGEWRIGHT_APPS_DATABASE_URL: url,
});
const { api } = service;

test("one machine's stored apps move to the server when the setting is added", async () => {
  await expectAllOf65828ef(service);
  for (const { id } of (await api.projects()).projects) {
    expect(await databasesOf({ env: {}, dataDir: service.dataDir }, id)).toEqual([]);
    expect((await databasesOf(service, id)).length).toBeGreaterThan(0);
  }
});

test("another app's rows, queries and settings are out of reach of a migration and of a function", async () => {
  const [theirs] = await databasesOf(service, (await api.projects()).projects[0].id);
  const reaches = {
    "their login": `set role ${theirs}`,
    "their password": `alter role ${theirs} password 'mine'`,
    "their settings": `alter database ${theirs} set work_mem = '1MB'`,
    "their database": `comment on database ${theirs} is 'mine'`,
    "every login's settings": "select from pg_db_role_setting",
    "a role that all apps share": "alter role authenticated set statement_timeout = '1ms'",
    passwords: "select from pg_authid",
    queries: "select from pg_stat_activity",
    "queries, by function": "select pg_stat_get_activity(null)",
    sessions: "select pg_terminate_backend(1)",
    "the server's files": "select pg_read_file('PG_VERSION')",
    "the server's programs": "copy (select 1) to program 'true'",
    "a link to another database": "create extension dblink",
    "the same, by the service's function": "select stagewright.create_extension('dblink', 'public')",
    "a new login": "create role mine login",
    "a superuser": "set session authorization postgres",
  };
  // Encoded, because the service refuses some of these by their text, and this is about the server.
  const values = Object.entries(reaches).map(([what, sql]) => `($q$${what}$q$, '${btoa(sql)}')`);
  const tries = `declare attempt record; passed text[] := '{}';
    begin
      for attempt in select * from (values ${values}) as list (what, script) loop
        begin execute convert_from(decode(attempt.script, 'base64'), 'utf8'); passed := passed || attempt.what; exception when others then null; end;
      end loop;
      passed := passed || 'done'::text;`;
  const sql = `create table reached (passed text[]);
    do $$ ${tries} insert into reached values (passed); end $$;
    create function attempts() returns text[] language plpgsql security definer as $$ ${tries} return passed; end $$;
    grant execute on function attempts to anon;`;
  const app = await api.importZip(await api.exportZip((await api.projects()).projects[0].id));
  await api.backend(app.id).query("select 1");
  await (await cloneOf(service, app.id, service.token)).push(migrationFile("reach", sql));
  expect(await visitorOf(await api.supabase(app.id)).rpc("attempts")).toMatchObject({
    error: null,
    data: ["done"],
  });
  expect((await api.backend(app.id).query("select passed from reached")).rows).toEqual([
    { passed: ["done"] },
  ]);

  const [mine] = await databasesOf(service, app.id);
  const logins = await apps.query(
    url,
    `select rolsuper or rolcreaterole or rolcreatedb or rolreplication as mighty, rolconnlimit > 0 as limited,
      array(select datname::text from pg_database d where datallowconn and has_database_privilege(r.oid, d.oid, 'connect')) as reach
     from pg_roles r where starts_with(rolname, $1)`,
    [mine],
  );
  expect(logins).toEqual(Array(2).fill({ mighty: false, limited: true, reach: [mine] }));
});

test("doctor checks the server's rights, and the setting can't be dropped once apps have moved", async () => {
  const doctor = async (address) => {
    const { stdout } = await spawnCli(
      ["doctor", "--json"],
      await testEnv({ STAGEWRIGHT_APPS_DATABASE_URL: address }),
    ).exited;
    return JSON.parse(stdout).checks.find(({ name }) => name === "Apps' data");
  };
  expect(await doctor(url)).toMatchObject({ status: "ok", detail: expect.stringMatching(/^Postgres \d+/) });
  await apps.query(url, "create role weak login; grant connect on database postgres to weak");
  expect(await doctor(url.replace("//postgres", "//weak"))).toMatchObject({
    status: "error",
    detail: expect.stringContaining("superuser"),
  });

  await service.close();
  await expect(startTestService({ ...service.env, STAGEWRIGHT_APPS_DATABASE_URL: "" })).rejects.toThrow(
    "Set STAGEWRIGHT_APPS_DATABASE_URL again",
  );
});
