import { loadModule } from "libpg-query";
import { afterAll, beforeAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { literal } from "../../src/rls/sql/quote.ts";
import { splitStatements } from "../../src/rls/sql/statements.ts";
import { sample } from "../support/depth.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { LEAKS, readCases } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const [A, B] = ["aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"];
const MAX_ROUNDS = 4;
const proven = readCases().filter(
  ({ proof, kind, verdict, sql }) =>
    proof && verdict !== "accept" && LEAKS.includes(kind) && sql.length < 20_000,
);
const filesOf = (texts) => texts.map((sql, place) => ({ name: `${place + 1}.sql`, sql }));

beforeAll(() => loadModule());
afterAll(() => gate.close());

/** A tried fix, or the SQL that some advice ends with. */
function sqlIn({ fix, fixTried }) {
  return fixTried ? fix : (/^This SQL closes it.*\n([\s\S]+)/m.exec(fix)?.[1] ?? []);
}

/** Applies the gate's SQL and checks again, until it has no more to offer. */
async function follow(texts, access) {
  const mended = [...texts];
  for (let round = 0; ; round += 1) {
    const { verdict, findings } = await gate.checkFiles(filesOf(mended), { access });
    const fixes = new Set(findings.filter(({ severity }) => severity !== "warning").flatMap(sqlIn));
    if (fixes.size === 0 || round === MAX_ROUNDS) {
      return { mended, verdict, findings };
    }
    mended.push(...fixes);
  }
}

/** Whether the case's own proof of its leak succeeds. The shadow lets no SQL change its role, so a function of that role's runs it. */
async function leaks(texts, { seed = "", as, claims, run, then }) {
  const role = as === "anon" ? "anon" : "authenticated";
  const steps = splitStatements(run).map(({ text }) => `execute ${literal(text)}`);
  const proof = `insert into auth.users (id, email) values ('${A}', 'a@example.test'), ('${B}', 'b@example.test'); ${seed};
    select set_config('request.jwt.claims', ${literal(JSON.stringify({ role, ...(as === "B" && { sub: B }), ...claims }))}, true);
    grant create on schema public to ${role};
    create function public.attack() returns boolean language plpgsql security definer set search_path = public
      as $attack$ declare answer boolean := true; begin ${steps.join(";")} ${then ? "" : "into answer"}; return answer; end $attack$;
    alter function public.attack() owner to ${role};
    select 1 / coalesce(public.attack(), false)::int;
    select 1 / coalesce((${then ?? "true"}), false)::int;`;
  const { skipped } = await gate.replay(filesOf([...texts, proof]));
  return skipped.length === 0;
}

it.each(sample(proven, (each) => proven.indexOf(each) % 4 === 0))(
  "once the SQL that is offered for $id has run, no leak is found only if none is left",
  async ({ history, sql, access, proof }) => {
    const texts = [...history, sql];
    expect(await leaks(texts, proof)).toBe(true);
    const { mended, verdict, findings } = await follow(texts, access);
    expect(findings.filter(({ code }) => code === "broken")).toEqual([]);
    expect(verdict === "accept" && (await leaks(mended, proof))).toBe(false);
  },
);
