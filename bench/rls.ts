import { PGlite } from "@electric-sql/pglite";
import { SqlGate, supabaseBootstrapSql, transactionalSql } from "../src/rls/index.ts";
import { type Case, LEAKS, ownedTable, readCases, TRACKER } from "../test/rls/cases.ts";

const UNCOVERED_TABLES = `select from pg_class c where relnamespace = 'public'::regnamespace and relkind in ('r', 'p')
  and not (relrowsecurity and exists (select from pg_policy where polrelid = c.oid))`;

/** Prints the gate's accuracy and speed, each beside a baseline from the same run. */
export async function benchRls(): Promise<void> {
  const gate = new SqlGate();
  try {
    await gate.warm();
    await printAccuracy(gate);
    await printSpeed(gate);
  } finally {
    await gate.close();
  }
}

async function printAccuracy(gate: SqlGate): Promise<void> {
  const cases = readCases();
  const leaks = cases.filter(({ kind, verdict }) => LEAKS.includes(kind) && verdict === "reject");
  const sound = cases.filter(({ verdict }) => verdict === "accept");
  const database = await PGlite.create();
  await database.exec(supabaseBootstrapSql({ defaultGrants: true }));
  const judges: Record<string, (each: Case) => Promise<boolean>> = {
    gate: async (each) => (await gate.check(each)).verdict !== "accept",
    "RLS is on and a policy exists": (each) => baselineRefuses(database, each),
  };
  console.log("RLS gate, on the model-labelled cases it was developed against");
  for (const [name, refuses] of Object.entries(judges)) {
    const refused = async (list: Case[]): Promise<string> => {
      let count = 0;
      for (const each of list) {
        count += Number(await refuses(each));
      }
      return `${count}/${list.length}`;
    };
    console.log(
      `  ${name}: leaks caught ${await refused(leaks)}, sound migrations refused ${await refused(sound)}`,
    );
  }
  await database.close();
}

async function baselineRefuses(database: PGlite, { history, sql }: Case): Promise<boolean> {
  await database.exec("begin");
  try {
    await database.exec(await transactionalSql([...history, sql].join("\n;")));
    return (await database.query(UNCOVERED_TABLES)).rows.length > 0;
  } catch {
    // This plain database lacks an extension. The baseline gets the benefit of the doubt.
    return false;
  } finally {
    await database.exec("rollback");
  }
}

async function printSpeed(gate: SqlGate): Promise<void> {
  const schema = (tables: number): string =>
    Array.from({ length: tables }, (_unused, n) => ownedTable(`t${n}`)).join("");
  const check = (tables: number) => async (): Promise<void> => {
    const { verdict } = await gate.check({ sql: schema(tables) });
    if (verdict !== "accept") {
      throw new Error(`The benchmark's sound schema got the verdict ${verdict}`);
    }
  };
  const cold = await medianMs(3, async () => {
    const database = await PGlite.create();
    await database.exec(supabaseBootstrapSql() + schema(3));
    await database.close();
  });
  const warm = await medianMs(5, check(3));
  const ten = await medianMs(5, check(10));
  const hundred = await medianMs(3, check(100));
  console.log(
    `  3 tables: warm check ${warm} ms, cold PGlite start plus the same SQL ${cold} ms, ratio ${(warm / cold).toFixed(2)} (target 0.20 or less)`,
  );
  console.log(
    `  10 tables ${ten} ms, 100 tables ${hundred} ms, ratio ${(hundred / ten).toFixed(1)} (target 10 or less)`,
  );
  let count = 0;
  const newTable = (history: string[]) => async (): Promise<void> => {
    await gate.check({ history, sql: ownedTable(`added${count++}`) });
  };
  const one = await medianMs(9, newTable([]));
  const whole = await medianMs(5, async () => void (await gate.check({ sql: TRACKER })));
  const onTop = await medianMs(9, newTable([TRACKER]));
  console.log(
    `  1 table ${one} ms, the tracker's 7 ${whole} ms, ratio ${(whole / one).toFixed(1)} (target 15 or less)`,
  );
  console.log(
    `  1 new table on the tracker ${onTop} ms, ratio to it alone ${(onTop / one).toFixed(1)} (target 2 or less)`,
  );
}

async function medianMs(runs: number, work: () => Promise<void>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runs; run += 1) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return Math.round(times.sort((a, b) => a - b)[runs >> 1] ?? 0);
}
