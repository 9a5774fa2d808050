// A policy that is named for one rank of a group may ask only whether the caller is in that group.
import { type Command, type Policy, policiesFor, type Relation } from "../../catalog/catalog.ts";
import { literalsIn } from "../../catalog/mentions.ts";
import type { Fault } from "../../faults.ts";
import { CUSTOMER_RANK, MONEY, PLAIN_RANK, ROLE_COLUMN, TAKINGS } from "../../names.ts";
import { groupLinks } from "../../roles/appointing.ts";
import type { Model } from "../../seed/model.ts";
import { ownLinks, type Person, pointAt } from "../../seed/people.ts";
import type { Values } from "../../seed/rows.ts";
import { listedValues } from "../../seed/values.ts";
import { policyAnswers } from "../policy-answers.ts";
import type { Reach, Scene } from "../scene.ts";
import { visibleRows } from "../visibility.ts";
import { insertAs, mainRow, writableColumns, writeBlind } from "../writes.ts";
import { subjectIn } from "./promises.ts";

export const DEEDS: Record<Command, string> = {
  update: "change",
  delete: "delete",
  insert: "add",
  select: "read",
};

/** A stranger was already seen to do it, so it says nothing of a rank or a role. */
export function isOpenToAll(table: Relation, command: Command, reached: Reach[]): boolean {
  const wanted = command === "select" ? "read" : command;
  return reached.some(({ object, operation }) => object === table.label && operation === wanted);
}

/** What a group's customer or plain member can do only under policies that are named for a rank above theirs. */
export function* passedByLowerRanks(scene: Scene, table: Relation, reached: Reach[]): Generator<Fault> {
  const { model, roles } = scene;
  for (const rank of new Set(table.policies.flatMap((policy) => ranksLetBy(model, policy)))) {
    // Colleagues may well see what their admins see.
    const mayNotRead = CUSTOMER_RANK.test(rank) && isConfidential(model, table);
    const commands = (["update", "delete", "insert", "select"] as const).filter(
      (command) => !isOpenToAll(table, command, reached) && (command !== "select" || mayNotRead),
    );
    const role = commands.length > 0 && roles.members.find(({ name }) => name === rank);
    const fault = role && roles.as(role, (holder) => firstOverreach(scene, table, holder, rank, commands));
    if (fault) {
      yield fault;
      return;
    }
  }
}

/** The low ranks that the policy's text doesn't keep out, where its name is for a higher one. */
function ranksLetBy(model: Model, policy: Policy): string[] {
  const subject = subjectIn(policy)?.split(" ") ?? [];
  const { tables, words, text } = model.mentions.closure(policy.text);
  const isNamed = (rank: string): boolean => rank.split(/[ _-]/).some((word) => subject.includes(word));
  const isLow = (rank: string): boolean => CUSTOMER_RANK.test(rank) || PLAIN_RANK.test(rank);
  const lists = subject.length > 0 ? tables.filter((each) => groupLinks(model, each).length > 0) : [];
  return lists.flatMap((list) =>
    list.columns
      .filter(({ name }) => ROLE_COLUMN.test(name))
      .flatMap((column) => {
        const ranks = listedValues(model.catalog, list, column);
        const named = ranks.filter(isNamed);
        const isLetBy = (rank: string): boolean => !words.has(column.name) || literalsIn(text).includes(rank);
        return named.length > 0 && !named.some(isLow) ? ranks.filter(isLow).filter(isLetBy) : [];
      }),
  );
}

/** Its rows are about other people, or are the firm's own figures. */
function isConfidential(model: Model, table: Relation): boolean {
  const holdsSums = table.columns.some(({ name }) => MONEY.test(name) || TAKINGS.test(name));
  return model.people(table).length > 0 || (holdsSums && !model.isGroup(table));
}

function firstOverreach(
  scene: Scene,
  table: Relation,
  holder: Person,
  rank: string,
  commands: Command[],
): Fault | undefined {
  const { model, shadow, owner } = scene;
  for (const command of commands) {
    const row = { ...owner.rows.get(table), ...(command === "insert" && linksInGroup(scene, table, holder)) };
    const isMet = (policy: Policy): boolean => {
      const asked = command === "insert" ? { ...policy, using: null } : { ...policy, check: null };
      return policy.permissive && policyAnswers(scene, table, [asked], holder, [row])[0] === "1";
    };
    const met = policiesFor(table, "authenticated", command).filter(isMet);
    const [policy] = met;
    const isUnmeant = met.every((each) => ranksLetBy(model, each).includes(rank));
    if (policy && isUnmeant && shadow.trial(() => succeeds(scene, table, holder, command))) {
      return {
        code: command === "select" ? "read_leak" : "write_leak",
        severity: "error",
        object: table.label,
        policy: policy.name,
        message: `The policy "${policy.name}" is named for ${subjectIn(policy)}, and lets a group's ${rank} ${DEEDS[command]} its rows of ${table.label} too.`,
        fix: `Ask for the rank as well as for the group. If a ${rank} may do this, rename the policy.`,
      };
    }
  }
  return undefined;
}

/** Those of a row that the holder adds to user A's group, in their own name. */
function linksInGroup({ model, owner }: Scene, table: Relation, holder: Person): Values {
  const [author] = model.people(table);
  return { ...ownLinks(model, table, owner), ...(author && pointAt(model, table, author, holder)) };
}

/** A grant, a restrictive policy or a trigger may still refuse. */
export function succeeds(scene: Scene, table: Relation, holder: Person, command: Command): boolean {
  const row = mainRow(scene, table, scene.owner);
  if (!row) {
    return false;
  }
  if (command === "select") {
    return visibleRows(scene, table, holder, [row]).length > 0;
  }
  if (command === "insert") {
    return !insertAs(scene, table, holder, linksInGroup(scene, table, holder), true).error;
  }
  if (command === "delete") {
    return writeBlind(scene, table, holder, row, "delete").count > 0;
  }
  const column = writableColumns(table, holder, "update").at(-1)?.name;
  return !!column && writeBlind(scene, table, holder, row, { [column]: row.values[column] }).count > 0;
}
