// A policy that recurses fails for everyone, and so hides the leaks that its author will open by mending it.
import type { Relation, Routine } from "./catalog/catalog.ts";
import { nodeOf } from "./changes.ts";
import type { Fault } from "./faults.ts";
import { asksWho } from "./probe/asks-who.ts";
import type { Examined } from "./probe/examine.ts";
import type { Model } from "./seed/model.ts";
import { identifier } from "./sql/quote.ts";

const SCHEMA = "stagewright_unguarded";

/** SQL for the shadow alone. It has each lookup that leads back to its own table skip RLS, as a definer helper would. */
export function endingRecursion(model: Model, faults: Fault[]): string[] {
  const failing = model.catalog.relations.filter(({ label }) =>
    faults.some(({ code, object }) => code === "broken" && object === label),
  );
  const views = new Set<Relation>();
  const viewOf = (table: Relation): string => `${SCHEMA}.${identifier(table.name)}`;
  const rewritten = (table: Relation, condition: string): string => {
    // A lookup that asks for nobody may count on the other table's policies.
    const looped = asksWho(model, condition) ? loopsIn(model, table, condition) : [];
    return looped.reduce((text, other) => {
      views.add(other);
      return text.replace(new RegExp(`${other.sql.replace(/\W/g, ".")}(?![\\w(])`, "g"), () => viewOf(other));
    }, condition);
  };
  const changes = failing.flatMap((table) =>
    table.policies.flatMap(({ name, command, using }) => {
      const mended = using && /select|all/.test(command) ? rewritten(table, using) : using;
      return mended === using ? [] : `alter policy ${identifier(name)} on ${table.sql} using (${mended})`;
    }),
  );
  const helpers = new Set(failing.flatMap((table) => loopingHelpers(model, table)));
  changes.push(...[...helpers].map(({ signature }) => `alter function ${signature} security definer`));
  const setUp = [
    `create schema ${SCHEMA}`,
    ...[...views].map((table) => `create view ${viewOf(table)} as select * from ${table.sql}`),
    `grant usage on schema ${SCHEMA} to public`,
    `grant select on all tables in schema ${SCHEMA} to public`,
  ];
  return changes.length > 0 ? [...setUp, ...changes] : [];
}

/** What is still known once the recursion has ended, so that only the broken tables and their users are probed again. */
export function withoutBroken(examined: Examined): Examined {
  const broken = examined.faults.flatMap(({ code, object }) => (code === "broken" ? nodeOf(object) : []));
  return { ...examined, prints: new Map([...examined.prints].filter(([label]) => !broken.includes(label))) };
}

/** The faults as they stand, and those that only the mended schema showed. */
export function withLeaksBehind(standing: Fault[], mended: Fault[]): Fault[] {
  const behind = mended
    .filter((fault) => isNews(fault, standing))
    .map((fault) => ({ ...fault, message: `Once the policies no longer recurse: ${fault.message}` }));
  return [...standing, ...behind];
}

/** Whether a fault of the mended schema says more than those that stand. */
export function isNews(fault: Fault, standing: Fault[]): boolean {
  const isSure = ({ severity, likelyIntended }: Fault): boolean => severity === "error" && !likelyIntended;
  return (
    fault.severity !== "warning" &&
    fault.code !== "broken" &&
    !standing.some(
      (old) => old.code === fault.code && old.object === fault.object && (isSure(old) || !isSure(fault)),
    )
  );
}

/** The tables that the SQL looks into itself, and whose policies lead back to `table`. */
function loopsIn(model: Model, table: Relation, sql: string): Relation[] {
  const leadsBack = (from: Relation, seen: Relation[]): boolean =>
    from === table ||
    (!seen.includes(from) &&
      [readRules(from), ...invokedBy(model, readRules(from)).map(({ body }) => body)]
        .flatMap((text) => model.mentions.relationsIn(text))
        .some((next) => leadsBack(next, [...seen, from])));
  return [...new Set(model.mentions.relationsIn(sql))].filter((other) => leadsBack(other, []));
}

/** The functions that the table's policies call with the reader's rights, and that lead back to it. */
function loopingHelpers(model: Model, table: Relation): Routine[] {
  return invokedBy(model, readRules(table)).filter(({ body }) => loopsIn(model, table, body).length > 0);
}

function readRules({ policies }: Relation): string {
  return policies.flatMap(({ command, using }) => (/select|all/.test(command) && using) || []).join("\n");
}

/** The functions that run with the caller's rights when the SQL does. A definer ends the chain. */
function invokedBy({ mentions }: Model, sql: string): Routine[] {
  const invokers = (text: string): Routine[] => mentions.routinesIn(text).filter(({ definer }) => !definer);
  const invoked = new Set(invokers(sql));
  for (const { body } of invoked) {
    for (const further of invokers(body)) {
      invoked.add(further);
    }
  }
  return [...invoked];
}
