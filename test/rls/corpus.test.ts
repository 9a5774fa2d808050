import { hash } from "node:crypto";
import { loadModule } from "libpg-query";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { SqlGate, sqlCheckResultSchema } from "../../src/rls/index.ts";
import { parseMigration } from "../../src/rls/replay/migration.ts";
import { sample } from "../support/depth.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { LEAKS, readCases } from "./cases.ts";
import { renamed } from "./rename.ts";

// Two shadows work through the cases side by side.
const gate = new SqlGate({ cacheDir: sharedCacheDir, concurrency: 2 });
const hasty = new SqlGate({ cacheDir: sharedCacheDir, timeoutMs: 3000 });
const corpus = readCases();
/** By its id, so that a new case moves no other in or out of the sample. */
const isOneIn = (count, { id }) => hash("sha256", id, "buffer")[0] % count === 0;
const isFirstOfItsKind = (each) =>
  each === corpus.find(({ kind, verdict }) => kind === each.kind && verdict === each.verdict);
const cases = sample(corpus, (each) => isFirstOfItsKind(each) || isOneIn(4, each));
const checkedAgain = sample(corpus, (each) => isOneIn(16, each));
/** One case has 82 functions, to show that findings survive a deadline. It gets a short one. */
const isHuge = ({ sql }) => sql.length > 20_000;
const fullResults = new Map();

beforeAll(() => loadModule());
afterAll(() => Promise.all([gate.close(), hasty.close()]));

function fullCheck(each) {
  fullResults.set(
    each,
    fullResults.get(each) ?? (isHuge(each) ? hasty : gate).check(each, { incremental: false }),
  );
  return fullResults.get(each);
}

function summaryOf({ verdict, findings, grid }) {
  const found = findings.map(({ severity, code, object }) => `${severity} ${code} ${object}`);
  return { verdict, findings: [...new Set(found)].sort(), grid };
}

describe.concurrent("verdicts", () => {
  it.each(cases)("$id: $verdict", async (each) => {
    const { verdict, findings } = sqlCheckResultSchema.parse(await fullCheck(each));
    const codes = findings.filter(({ severity }) => severity !== "warning").map(({ code }) => code);
    expect([each.verdict, each.or]).toContain(verdict);
    expect(codes).toEqual(expect.arrayContaining(each.verdict === "accept" ? [] : [each.kind]));
    expect(findings).toEqual(
      expect.arrayContaining(each.finding ? [expect.objectContaining(each.finding)] : []),
    );
    expect(findings.map(({ code }) => code)).not.toContain(each.without);
  });
});

describe.concurrent("a check that builds on an earlier one agrees with a full check", () => {
  it.each(checkedAgain.filter((each) => each.kind !== "broken" && !isHuge(each)))("$id", async (each) => {
    const { history, sql, access } = each;
    const full = summaryOf(await fullCheck(each));
    if (history.length > 0) {
      await gate.checkFiles(history.map((text, place) => ({ name: `history[${place}]`, sql: text })));
      return expect(summaryOf(await gate.check(each))).toEqual(full);
    }
    // With no history, the last statement is the change.
    const { statements, sql: plain } = parseMigration({ name: "migration", sql });
    const cut = statements.at(-1)?.start ?? 0;
    const [head, tail] = [[0, cut], [cut]].map((range) => ({
      name: "migration",
      sql: Buffer.from(plain).toString("utf8", ...range),
    }));
    await gate.checkFiles([head], { access });
    expect(summaryOf(await gate.checkFiles([head, tail], { access }))).toEqual(full);
  });
});

describe.concurrent("no name turns a leak into accept", () => {
  const leaks = checkedAgain.filter(
    (each) => LEAKS.includes(each.kind) && each.verdict === "reject" && !each.byName && !isHuge(each),
  );

  it.each(leaks)("$id", async (each) => {
    const { verdict, findings } = await gate.check(
      renamed(
        each,
        (n) => `t${n}_member_request_logs`,
        (n) => `c${n}`,
      ),
    );
    expect(findings.filter(({ code }) => code === "broken")).toEqual([]);
    expect(verdict).not.toBe("accept");
  });
});
