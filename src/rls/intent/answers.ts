// Whether an author meant a view or a function to answer strangers.
import type { Column, Relation, Routine } from "../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../catalog/mentions.ts";
import {
  ACCOUNT_STATE,
  CATALOGUE,
  FOR_ALL,
  GOODS,
  INTIMATE,
  isContact,
  isSensitive,
  NOT_FOR_STRANGERS,
  PRICE,
  PROFILES,
  QUOTATION,
  ROLE_LIST,
  SECRET,
  SERIAL,
  WEB_ADDRESS,
} from "../names.ts";
import type { Reach, Scene, Target } from "../probe/scene.ts";
import { PART } from "../seed/links.ts";
import { isOnShow } from "./reads.ts";

/** What a view or a function that only reads is made of. */
interface Answer {
  scene: Scene;
  label: string;
  text: string;
  words: Set<string>;
  tables: Relation[];
  /** The columns of those tables that it mentions. */
  used: Column[];
}

const EVERY_COLUMN = /\.\*|select\s+\*/i;
const WHOLE_NUMBER = /^(integer|bigint)$/;

/** The kinds of answer that are meant for anyone, unless they touch a secret or a contact detail. */
const OPEN_ANSWERS = [isNamedOpen, showsListedRows];
const OPEN_FUNCTIONS = [
  isVisitorsLookup,
  countsOpenThings,
  givesStars,
  givesBusyTimes,
  givesId,
  givesStanding,
  givesPrice,
  givesNextNumber,
  givesDetail,
];
/** These touch such a column by their nature, and say themselves what they must not give. */
const GUARDED_FUNCTIONS = [givesSetting, findsPerson, wantsSecret, givesAdvertsContact];

/** It only reads, and is of one of the kinds above. */
export function isMeantToAnswerAll(
  scene: Scene,
  { label, text, onlyReads }: Pick<Target, "label" | "text" | "onlyReads">,
): boolean {
  if (!onlyReads) {
    return false;
  }
  const { tables, words } = scene.model.mentions.closure(text);
  const used = tables
    .flatMap(({ columns }) => columns)
    .filter(({ name }) => words.has(name) || EVERY_COLUMN.test(text));
  const answer: Answer = { scene, label, text, words, tables, used };
  const routine = scene.model.catalog.routines.find((each) => each.label === label);
  const isOneOf = (kinds: typeof OPEN_FUNCTIONS): boolean =>
    !!routine && kinds.some((kind) => kind(answer, routine));
  const isPlain = !tables.some(({ platform }) => platform) && !used.some(isSensitive);
  return (
    isOneOf(GUARDED_FUNCTIONS) ||
    (isPlain && (OPEN_ANSWERS.some((kind) => kind(answer)) || isOneOf(OPEN_FUNCTIONS)))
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

function isNamedOpen({ label }: Answer): boolean {
  return FOR_ALL.test(label.replace(/^\w+\./, ""));
}

/** Chosen columns of the rows that staff have passed for showing. */
function showsListedRows({ text, tables, used }: Answer): boolean {
  return (
    (tables.length === 1 || !/\bunion\b|;\s*\S*\s*(select|return query)/i.test(text)) &&
    !EVERY_COLUMN.test(text) &&
    /\bwhere\b(?![^;]*\bor\b)[^;]*\b((is_)?(verified|approved|published|public)\s*=\s*true|status\s*=\s*'(approved|published)')/i.test(
      text,
    ) &&
    !tables.some(({ name }) => NOT_FOR_STRANGERS.test(name)) &&
    !used.some(({ name }) => INTIMATE.test(name))
  );
}

/** Whom to call about one listed row, as its author gave it for that purpose. */
function givesAdvertsContact(answer: Answer, { parameters }: Routine): boolean {
  const { scene, tables, used } = answer;
  return (
    parameters.length > 0 &&
    showsListedRows(answer) &&
    tables.every((table) => !table.platform && !scene.model.isProfile(table)) &&
    tables.some(({ columns }) => columns.some(({ name }) => PRICE.test(name))) &&
    used.filter(isSensitive).every(({ name }) => name.startsWith("contact_"))
  );
}

/** It asks for no id or address, which is somebody's and which anyone can learn. */
function isVisitorsLookup(_answer: Answer, routine: Routine): boolean {
  const { parameters } = routine;
  return (
    isGivenToVisitors(routine) &&
    parameters.length > 0 &&
    parameters.every((each) => each.type !== "uuid" && !isContact(each))
  );
}

/** One figure for the whole app, such as the places that are taken, or the votes of a row that anyone may read. */
function countsOpenThings(answer: Answer, { returns, parameters }: Routine): boolean {
  const isUnderOpenRow = parameters.length === 1 && answer.tables.length === 1 && namesOpenRow(answer);
  return (
    WHOLE_NUMBER.test(returns) &&
    /\bcount\s*\(/i.test(answer.text) &&
    (parameters.length === 0 || isUnderOpenRow)
  );
}

/** The stars of a row on show, and not who gave them. */
function givesStars(answer: Answer, { outputs, returns }: Routine): boolean {
  const types = outputs.length > 0 ? outputs.map(({ type }) => type) : [returns];
  return (
    namesOpenRow(answer) &&
    /\bavg\s*\(\s*(\w+\.)?(rating|stars)\b/i.test(answer.text) &&
    types.every((type) => /^(numeric|integer|bigint|double|uuid)/.test(type))
  );
}

/** When somebody is busy, and not with whom. */
function givesBusyTimes(_answer: Answer, { outputs, parameters }: Routine): boolean {
  return (
    outputs.some(({ type }) => /^(time|date)/.test(type)) &&
    outputs.every(({ type }) => /^(time|date|integer|boolean)/.test(type)) &&
    !parameters.some(({ name }) => /user/i.test(name))
  );
}

/** The id of somebody's team or shop, which policies ask for, is on show, or has a site of its own. Anyone can learn an id. */
function givesId(answer: Answer, routine: Routine): boolean {
  const { catalog, mentions } = answer.scene.model;
  const { parameters, returns } = routine;
  const isByAddress = parameters.length === 1 && parameters.every(({ name }) => WEB_ADDRESS.test(name));
  const isById =
    parameters.every(({ type }) => type === "uuid") &&
    (namesOpenRow(answer) ||
      catalog.relations.some((each) => mentions.ofPolicies(each).routines.includes(routine)));
  return /^(setof )?uuid(\[\])?$/i.test(returns) && (isByAddress || isById);
}

/** A person's role, or whether their account is in order, which a helper that answers yes or no gives away as well. */
function givesStanding(answer: Answer, routine: Routine): boolean {
  const { parameters } = routine;
  const [table, ...others] = answer.tables;
  const namesOnePerson =
    parameters.length === 1 || (parameters.length === 2 && parameters.every(({ type }) => type === "uuid"));
  const mayGiveWholeRow = EVERY_COLUMN.test(answer.text) || /json/i.test(routine.returns);
  if (!table || others.length > 0 || !namesOnePerson || mayGiveWholeRow) {
    return false;
  }
  const selected = wordsIn(`${answer.text.match(/\bselect\b[^;]*?\bfrom\b/gi)}`);
  const given = table.columns.filter(({ name }) => selected.has(name));
  const isStanding = given.length > 0 && given.every(({ name }) => ACCOUNT_STATE.test(name));
  // In any other row of a person's, a status may be that of a claim or an illness.
  const isAccount =
    answer.scene.model.isProfile(table) && (PROFILES.test(table.name) || !selected.has("status"));
  return isStanding && (ROLE_LIST.test(table.name) || isAccount);
}

/** A price that is worked out from tables which anyone may look into. */
function givesPrice({ scene, label, tables }: Answer, { returns }: Routine): boolean {
  return (
    /^(numeric|integer|double)/.test(returns) &&
    QUOTATION.test(label) &&
    tables.length > 0 &&
    tables.every((table) => scene.readByStrangers.has(table.label))
  );
}

/** The number that the next order will get, which whoever places it is told anyway. */
function givesNextNumber({ text, tables }: Answer, { name, returns }: Routine): boolean {
  return (
    (WHOLE_NUMBER.test(returns) || (returns === "text" && SERIAL.test(name))) &&
    tables.length === 1 &&
    /\bmax\s*\([^;]*?\)\s*\+\s*1\b/i.test(text)
  );
}

/** One word about a row on show, such as a shop's tracking id, which its author granted to visitors. */
function givesDetail({ scene, text, tables, used }: Answer, routine: Routine): boolean {
  const [parameter, ...others] = routine.parameters;
  const isAskedAbout = (table: Relation): boolean =>
    scene.readByStrangers.has(table.label) &&
    !scene.model.isProfile(table) &&
    !!parameter?.name.endsWith(`${table.name.replace(/s$/, "")}_id`);
  return (
    isGivenToVisitors(routine) &&
    routine.returns === "text" &&
    others.length === 0 &&
    tables.some(isAskedAbout) &&
    !spellsSecret(text) &&
    !used.some(({ name }) => GOODS.test(name) || SECRET.test(name))
  );
}

/** One setting that its body names, out of a table that holds others. */
function givesSetting({ scene, text, tables }: Answer, { parameters }: Routine): boolean {
  const isNobodys = (table: Relation): boolean =>
    scene.model.people(table).every(({ part }) => part >= PART.stamp);
  return (
    parameters.length === 0 &&
    tables.length > 0 &&
    tables.every((table) => CATALOGUE.test(table.name) && isNobodys(table)) &&
    /\bkey\s*=\s*'/i.test(text) &&
    !spellsSecret(text)
  );
}

/** A page finds a friend by their whole address, and is told who they are and no way to reach them. */
function findsPerson({ scene, tables }: Answer, routine: Routine): boolean {
  const { parameters, outputs, body } = routine;
  return (
    parameters.length === 1 &&
    parameters.every(isContact) &&
    tables.length === 1 &&
    tables.every((table) => !table.platform && scene.model.isProfile(table)) &&
    outputs.length > 0 &&
    !outputs.some((each) => isSensitive(each) || INTIMATE.test(each.name) || /address/i.test(each.name)) &&
    !/\b(i?like|similar|or|position|strpos|starts_with)\b|[~<>]/i.test(body) &&
    !!scene.app?.queries.some(({ kind, name }) => kind === "function" && name === routine.name)
  );
}

function wantsSecret(_answer: Answer, routine: Routine): boolean {
  return (
    isGivenToVisitors(routine) && routine.parameters.some(({ name }) => /token|secret|session/i.test(name))
  );
}

function isGivenToVisitors({ grantees }: Routine): boolean {
  return grantees.includes("granted_anon");
}

function namesOpenRow({ scene, tables, words }: Answer): boolean {
  return tables
    .flatMap((table) => scene.model.links(table))
    .some(
      ({ kind, parent, columns }) =>
        kind === "parent" && words.has(`${columns}`) && scene.readByStrangers.has(parent?.label ?? ""),
    );
}

function spellsSecret(text: string): boolean {
  return literalsIn(text).some((name) => SECRET.test(name) || isSensitive({ name, type: "text" }));
}
