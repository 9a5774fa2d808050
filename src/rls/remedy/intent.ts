import { grantedColumns, type Policy, type Relation } from "../catalog/catalog.ts";
import { isSensitive, NOT_FOR_STRANGERS, PUBLISHED, SWITCHED_ON } from "../names.ts";
import { asksWho, isSignedInTest } from "../probe/asks-who.ts";
import type { Reach, Scene } from "../probe/scene.ts";
import { branchesOf, conditionOf } from "../sql/branches.ts";

/** Whether a read policy looks written to show these rows. `reached` is all that strangers did. */
export function isMeantToBeRead(scene: Scene, table: Relation, policy: Policy, reached: Reach[]): boolean {
  const { model } = scene;
  const usable = (term: string): boolean => isSignedInTest(term) || !asksWho(model, term);
  const branches = [...branchesOf(conditionOf(policy.using ?? "false"), usable).take(64)];
  const isSwitched = (terms: string[]): boolean =>
    SWITCHED_ON.test(model.mentions.closure(terms.join(" ")).text.replace(/\bAS \w+/g, ""));
  const showsSensitive = grantedColumns(table, "authenticated", "select").some(isSensitive);
  const isPrivateKind = NOT_FOR_STRANGERS.test(table.name);
  if (branches.length > 0 && branches.every(isSwitched)) {
    return (
      !(showsSensitive || isPrivateKind) ||
      branches.every((terms) => /public|publish/i.test(terms.join().replaceAll("public.", "")))
    );
  }
  if (showsSensitive || isPrivateKind) {
    return false;
  }
  const isPublished = PUBLISHED.test(table.name);
  if (model.owningLinks(table).length === 0) {
    // Rows that strangers add are those strangers' words, though no column says so.
    return (
      isPublished ||
      !reached.some(({ object, operation }) => object === table.label && operation === "insert")
    );
  }
  // Beside a policy that shows owners their rows, one that shows all to all is likelier a leftover.
  const hasTightSibling = table.policies.some(
    (other) =>
      other !== policy &&
      other.command === "select" &&
      model.people(table).some(({ columns }) => other.using?.includes(`${columns}`)),
  );
  return isPublished && branches.length > 0 && policy.command === "select" && !hasTightSibling;
}

/** A form: anyone adds a row that names no user, under a policy for inserts alone. */
export function isMeantToTakeRows(
  { model }: Scene,
  table: Relation,
  policies: Policy[],
  reached: Reach[],
): boolean {
  const isEdited = reached.some(
    ({ object, how, operation }) => object === table.label && how === "row" && operation !== "read",
  );
  const isCatalogue = reached.some(({ object, operation }) => object === table.label && operation === "read");
  return (
    !isEdited &&
    !isCatalogue &&
    !model.isTrusted(table) &&
    policies.every(({ command }) => command === "insert")
  );
}

export function isMeantToBePublic(bucket: string): boolean {
  return !NOT_FOR_STRANGERS.test(bucket.replaceAll("-", "_"));
}
