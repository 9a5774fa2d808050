import type { Node } from "libpg-query";
import { firedBy } from "../catalog/assignments.ts";
import type { Relation, Routine } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import { MAIL } from "../names.ts";
import type { Model } from "../seed/model.ts";
import { type Piece, piecesIn } from "../sql/body.ts";
import { namesIn, nodesOf } from "../sql/tree.ts";
import { ASKS_WHO } from "./asks-who.ts";

const COMPARES = /^(=|<>|!?~~?\*?|@>|<@|&&|\?|\^@)$/;
const FIX =
  "Keep Confirm email switched on, so that an address counts only once its owner has answered. Or decide by auth.uid(), and send invitations as secret links.";

/** Which columns and variables hold the address of an account. */
type Holders = { model: Model; variables: Set<string>; tables: Relation[] };

/** Policies, views, functions and triggers that decide by an account's address, which anyone can type at sign-up. */
export function* trustedAddresses(model: Model): Generator<Fault> {
  const fault = (object: string, subject: string): Fault => ({
    code: "trusts_address",
    severity: "warning",
    object,
    message: `${subject} trusts an email address. Unless addresses are confirmed, a stranger signs up with someone else's and gets what is meant for them.`,
    fix: FIX,
  });
  for (const { label, policies, definition, platform } of model.catalog.relations) {
    for (const { name, using, check } of policies) {
      if (comparesAddress(model, `return ${using ?? true}; return ${check ?? true}`, [], true)) {
        yield { ...fault(label, `The policy "${name}" of ${label}`), policy: name };
      }
    }
    if (!platform && comparesAddress(model, definition, [], false)) {
      yield fault(label, label);
    }
  }
  for (const routine of model.catalog.routines) {
    const fired = firedBy(model, routine);
    const variables = fired.flatMap((table) => addressColumns(model, table).map((name) => `new.${name}`));
    const conditions = fired.flatMap(({ triggers }) =>
      triggers
        .filter((text) => model.mentions.routinesIn(text).includes(routine))
        .flatMap((text) => / WHEN (\(.*\)) EXECUTE /s.exec(text)?.[1] ?? []),
    );
    const body = [...conditions.map((condition) => `perform ${condition};`), routine.body].join("\n");
    if (comparesAddress(model, body, variables, model.mayWrite(routine) || decidesAccess(model, routine))) {
      yield fault(routine.label, routine.label);
    }
  }
}

function decidesAccess({ catalog, mentions }: Model, routine: Routine): boolean {
  return (
    routine.returns === "trigger" ||
    routine === mentions.tokenHook ||
    catalog.relations.some((each) => mentions.ofPolicies(each).routines.includes(routine))
  );
}

/** An account's own address, or the copy of it in a profile. */
function addressColumns(model: Model, table: Relation): string[] {
  if (table.platform) {
    return table.label.startsWith("auth.") ? ["email"] : [];
  }
  const isCopied = model.isProfile(table) && model.withTriggered([model.users]).includes(table);
  const isAccount = isCopied || model.people(table).some(({ columns }) => `${columns}` === "id");
  return isAccount ? table.columns.map(({ name }) => name).filter((name) => MAIL.test(name)) : [];
}

/** A search by address gives nothing away, so a stored address counts only where the SQL `acts` on it or asks who is calling. */
function comparesAddress(model: Model, body: string, given: string[], acts: boolean): boolean {
  if (!MAIL.test(model.mentions.closure(body).text)) {
    return false;
  }
  const variables = new Set(given);
  return piecesIn(body).some((piece) => {
    const mayLookUp = acts || ASKS_WHO.test(piece.text);
    const holders = { model, variables, tables: mayLookUp ? model.mentions.relationsIn(piece.text) : [] };
    noteVariables(piece, holders);
    return comparisonsIn(piece.node).some(([one, other]) =>
      [
        [one, other],
        [other, one],
      ].some(([side, rest]) => isAddress(side, holders, piece.node) && !isOwnPast(rest)),
    );
  });
}

function noteVariables({ node, into }: Piece, holders: Holders): void {
  const values = "SelectStmt" in node ? (node.SelectStmt.targetList ?? []) : [];
  for (const [place, name] of into.entries()) {
    if (isAddress(values[place], holders, node)) {
      holders.variables.add(name);
    }
    // A record that was filled from an account's row.
    for (const table of into.length === 1 ? holders.tables : []) {
      for (const column of addressColumns(holders.model, table)) {
        holders.variables.add(`${name}.${column}`);
      }
    }
  }
}

function comparisonsIn(tree: Node): [unknown, unknown][] {
  return [
    ...nodesOf(tree, "A_Expr")
      .filter(({ name, kind }) => COMPARES.test(namesIn(name).at(-1) ?? "") && kind !== "AEXPR_NULLIF")
      .map(({ lexpr, rexpr }): [unknown, unknown] => [lexpr, rexpr]),
    ...nodesOf(tree, "SubLink").flatMap(({ testexpr, subselect }): [unknown, unknown][] =>
      testexpr ? [[testexpr, { SubLink: { subselect } }]] : [],
    ),
    ...nodesOf(tree, "CaseExpr").flatMap(({ arg, args }): [unknown, unknown][] => (arg ? [[arg, args]] : [])),
  ];
}

/** Asking whether an address is empty, or has changed, trusts nothing. */
function isOwnPast(side: unknown): boolean {
  const columns = nodesOf(side, "ColumnRef").map(({ fields }) => namesIn(fields));
  const isBlank = nodesOf(side, "A_Const").every(({ sval, isnull }) => isnull || (sval && !sval.sval));
  return isBlank && nodesOf(side, "FuncCall").length === 0 && columns.every(([first]) => first === "old");
}

function isAddress(side: unknown, holders: Holders, statement: Node, depth = 0): boolean {
  const { model, variables, tables } = holders;
  // Of a subquery, only what it selects is its value.
  const selected = nodesOf(side, "SelectStmt").map(({ targetList }) => targetList);
  const value = selected.length > 0 ? selected : side;
  const calls = nodesOf(value, "FuncCall").map(({ funcname }) => namesIn(funcname).join("."));
  const texts = nodesOf(value, "A_Const").map(({ sval }) => sval?.sval ?? "");
  const readsToken = calls.some((name) => /^(auth\.jwt|current_setting)$/.test(name));
  if (calls.includes("auth.email") || (readsToken && texts.some((text) => /(^|[.{])email\}?$/.test(text)))) {
    return true;
  }
  const sources = nodesOf(statement, "RangeVar");
  const isHeld = (parts: string[]): boolean => {
    const [column = "", qualifier] = parts.toReversed();
    return (
      variables.has(parts.join(".")) ||
      tables.some(
        (table) =>
          addressColumns(model, table).includes(column) &&
          (qualifier === undefined ||
            qualifier === table.name ||
            sources.some(({ relname, alias }) => relname === table.name && alias?.aliasname === qualifier)),
      )
    );
  };
  const givesAddress = ({ returns, body }: Routine): boolean =>
    /text|char/.test(returns) &&
    piecesIn(body).some(({ node, text }) =>
      isAddress(
        node,
        { model, variables: new Set(), tables: model.mentions.relationsIn(text) },
        node,
        depth + 1,
      ),
    );
  return (
    nodesOf(value, "ColumnRef").some(({ fields }) => isHeld(namesIn(fields))) ||
    (depth < 2 && model.mentions.routinesIn(calls.map((name) => `${name}(`).join()).some(givesAddress))
  );
}
