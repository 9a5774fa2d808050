// Whether an author meant a view or a function to answer strangers.
import type { Column } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import {
  CATALOGUE,
  FOR_ALL,
  GOODS,
  INTIMATE,
  isContact,
  isSensitive,
  NOT_FOR_STRANGERS,
  QUOTATION,
  ROLE_LIST,
  SECRET,
} from "../names.ts";
import type { Reach, Scene, Target } from "../probe/scene.ts";
import { PART } from "../seed/links.ts";
import { isOnShow } from "./reads.ts";

/** A view or function that is named as public or granted to visitors, only reads, and touches no secret or contact detail. */
export function isMeantToAnswerAll(
  { model, readByStrangers, app }: Scene,
  { label, text, onlyReads }: Pick<Target, "label" | "text" | "onlyReads">,
): boolean {
  const { tables, words } = model.mentions.closure(text);
  const isUsed = ({ name }: Column): boolean => words.has(name) || /\.\*|select\s+\*/i.test(text);
  const showsSensitive = tables.some(
    (table) => table.platform || table.columns.some((column) => isSensitive(column) && isUsed(column)),
  );
  const routine = model.catalog.routines.find((each) => each.label === label);
  const parameters = routine?.parameters ?? [];
  const wantsSecret = parameters.some(({ name }) => /token|secret|session/i.test(name));
  // An id or an address is somebody's, and anyone can learn it.
  const isLookup =
    parameters.length > 0 && parameters.every((each) => each.type !== "uuid" && !isContact(each));
  const isGivenToVisitors = routine?.grantees.includes("granted_anon") ?? false;
  const isCount = /^(integer|bigint)$/.test(routine?.returns ?? "") && /\bcount\s*\(/i.test(text);
  const namesOpenRow = tables
    .flatMap((table) => model.links(table))
    .some(
      ({ kind, parent, columns }) =>
        kind === "parent" && words.has(`${columns}`) && readByStrangers.has(parent?.label ?? ""),
    );
  // How many votes or likes a row has, which anyone may read.
  const countsUnderOpenRow = isCount && parameters.length === 1 && tables.length === 1 && namesOpenRow;
  // When somebody is busy, and not with whom.
  const outputs = routine?.outputs.map(({ type }) => type) ?? [];
  const showsOnlyTimes =
    outputs.some((type) => /^(time|date)/.test(type)) &&
    outputs.every((type) => /^(time|date|integer|boolean)/.test(type)) &&
    !parameters.some(({ name }) => /user/i.test(name));
  // One setting that its body names, out of a table that holds others.
  const givesSetting =
    !!routine &&
    parameters.length === 0 &&
    tables.length > 0 &&
    tables.every(
      (table) => CATALOGUE.test(table.name) && model.people(table).every(({ part }) => part >= PART.stamp),
    ) &&
    /\bkey\s*=\s*'/i.test(text) &&
    !literalsIn(text).some((name) => SECRET.test(name) || isSensitive({ name, type: "text" }));
  // One figure for the whole app, such as the places that are taken.
  const isTotal = isCount && parameters.length === 0;
  // The id of somebody's team or shop, which policies ask for or which is on show. Anyone can learn an id.
  const givesId =
    !!routine &&
    /^(setof )?uuid(\[\])?$/i.test(routine.returns) &&
    parameters.every(({ type }) => type === "uuid") &&
    (namesOpenRow ||
      model.catalog.relations.some((each) => model.mentions.ofPolicies(each).routines.includes(routine)));
  // A person's role, in the app or in one group, which a helper that answers yes or no gives away as well.
  const givesRole =
    (parameters.length === 1 ||
      (parameters.length === 2 && parameters.every(({ type }) => type === "uuid"))) &&
    outputs.length <= 1 &&
    !/^(setof )?(json|record)/i.test(routine?.returns ?? "") &&
    tables.length === 1 &&
    tables.every((table) => ROLE_LIST.test(table.name) || model.isProfile(table)) &&
    /\bselect\s+(coalesce\s*\(\s*)?(array_agg\s*\(\s*)?(\w+\.)?role\b(::\w+)?(\s*\)[^;]*?)?\s+(from|into)\b/i.test(
      text,
    );
  // Chosen columns of the rows that staff have passed for showing.
  const givesListed =
    (tables.length === 1 || !/\bunion\b|;\s*\S*\s*(select|return query)/i.test(text)) &&
    !/\.\*|select\s+\*/i.test(text) &&
    /\bwhere\b(?![^;]*\bor\b)[^;]*\b(is_)?(verified|approved|published|public)\s*=\s*true/i.test(text) &&
    tables.every(
      ({ name, columns }) =>
        !NOT_FOR_STRANGERS.test(name) && !columns.some((each) => isUsed(each) && INTIMATE.test(each.name)),
    );
  // A price that is worked out from tables which anyone may look into.
  const givesFigure =
    /^(numeric|integer|double)/.test(routine?.returns ?? "") &&
    QUOTATION.test(label) &&
    tables.length > 0 &&
    tables.every((table) => readByStrangers.has(table.label));
  // The stars of a row on show, and not who gave them.
  const givesStars =
    namesOpenRow &&
    /\bavg\s*\(\s*(\w+\.)?(rating|stars)\b/i.test(text) &&
    (outputs.length > 0 ? outputs : [`${routine?.returns}`]).every((type) =>
      /^(numeric|integer|bigint|double|uuid)/.test(type),
    );
  // A page finds a friend by their whole address, and is told who they are and no way to reach them.
  const findsPerson =
    !!routine &&
    parameters.length === 1 &&
    parameters.every(isContact) &&
    tables.length === 1 &&
    tables.every((table) => !table.platform && model.isProfile(table)) &&
    routine.outputs.length > 0 &&
    !routine.outputs.some(
      (each) => isSensitive(each) || INTIMATE.test(each.name) || /address/i.test(each.name),
    ) &&
    !/\b(i?like|similar|or|position|strpos|starts_with)\b|[~<>]/i.test(routine.body) &&
    !!app?.queries.some(({ kind, name }) => kind === "function" && name === routine.name);
  // The number that the next order will get, which whoever places it is told anyway.
  const givesNextNumber =
    /^(integer|bigint)$/.test(routine?.returns ?? "") &&
    tables.length === 1 &&
    /\bmax\s*\([\w."]+\)(\s*,\s*\d+\s*\))?\s*\+\s*1\b/i.test(text);
  // One word about a row on show, such as a shop's tracking id, which its author granted to visitors.
  const givesDetail =
    isGivenToVisitors &&
    routine?.returns === "text" &&
    parameters.length === 1 &&
    tables.some(
      (table) =>
        readByStrangers.has(table.label) &&
        !model.isProfile(table) &&
        !!parameters[0]?.name.endsWith(`${table.name.replace(/s$/, "")}_id`),
    ) &&
    !literalsIn(text).some((name) => SECRET.test(name) || isSensitive({ name, type: "text" })) &&
    !tables.some(({ columns }) =>
      columns.some((each) => isUsed(each) && (GOODS.test(each.name) || SECRET.test(each.name))),
    );
  const isCalledOpen =
    givesNextNumber ||
    givesDetail ||
    givesStars ||
    givesFigure ||
    givesListed ||
    givesRole ||
    isTotal ||
    givesId ||
    countsUnderOpenRow ||
    showsOnlyTimes ||
    FOR_ALL.test(label.replace(/^\w+\./, "")) ||
    (isGivenToVisitors && isLookup);
  return (
    onlyReads === true &&
    (givesSetting || findsPerson || (isCalledOpen && !showsSensitive) || (isGivenToVisitors && wantsSecret))
  );
}

/** It tells a visitor only what its tables are meant to tell anyone who signs up. */
export function repeatsWhatUsersSee(scene: Scene, target: Target, reached: Reach[]): boolean {
  const { tables } = scene.model.mentions.closure(target.text);
  return (
    target.onlyReads === true &&
    tables.length > 0 &&
    tables.every((table) => isOnShow(scene, table, reached)) &&
    target.probe(scene.roles.newcomer, "full").length === 0
  );
}
