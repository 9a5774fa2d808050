import { policiesFor, type Relation } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import { isMeantToBeRead } from "../intent/reads.ts";
import {
  APPROVAL,
  ASKS_FOR_ENTRY,
  DESCRIBES_PEOPLE,
  IN_USE,
  isContact,
  isEnquiry,
  LISTS_PEOPLE,
  PENDING,
  PICTURES,
  PRICE,
  PROVIDER,
  RATING,
  SOLE_OWNER,
  SPEECH,
} from "../names.ts";
import { isUniqueOn, type Link, PART, payerOfOpenOrder } from "../seed/links.ts";
import { type Person, pointsAt } from "../seed/people.ts";
import { type Row, readRows } from "../seed/rows.ts";
import { alternativesIn } from "../sql/branches.ts";
import { permits } from "../sql/openings.ts";
import { name } from "../sql/quote.ts";
import { asksWho } from "./asks-who.ts";
import { isGuarded, type Reach, removeGuarded, type Scene } from "./scene.ts";
import { asksForRole } from "./staff/traits.ts";
import { visibleRows } from "./visibility.ts";

/** Whether a row that a stranger wrote takes user A's name or place. The rules are in docs/reference/rls-probes.md. */
export function judgeWritten(
  scene: Scene,
  table: Relation,
  row: Row,
  writer: Person,
  operation: "insert" | "update",
): Reach | undefined {
  const { model, owner } = scene;
  const links = model.owningLinks(table);
  const mine = links.filter((link) => pointsAt(model, table, link, row.values, writer));
  const theirs = links.filter((link) => pointsAt(model, table, link, row.values, owner));
  const reach = (how: Reach["how"], link?: Link): Reach => ({
    object: table.label,
    operation,
    how: operation === "update" ? "handed-over" : how,
    plain: true,
    through: link?.columns.join(", "),
  });
  const [first] = theirs;
  if (!first) {
    const unowned = mine.length === 0 && operation === "insert" && !foundsOwnGroup(scene, table, row, writer);
    return unowned ? reach("unowned") : undefined;
  }
  const named = theirs.find(({ kind }) => kind === "person");
  const privateParent = (): Link | undefined =>
    theirs.find(({ kind, parent }) => kind !== "person" && (!parent || !isOpen(scene, parent, writer)));
  if (mine.length === 0 && !(named && theirs.length === 1 && hasNewParent(scene, table, row))) {
    // A guest's order names nobody but the shop.
    if (
      operation === "insert" &&
      payerOfOpenOrder(table, model.people(table)) &&
      theirs.every(({ part }) => part === PART.addressee)
    ) {
      return reach("unowned");
    }
    if (named) {
      // A shop's manager is only a note on the shop, where nothing goes by that column.
      const isNote =
        operation === "update" &&
        model.isGroup(table) &&
        !wordsIn(model.conditions(table)).has(`${named.columns}`);
      return { ...reach("forged", named), ...(isNote && { severity: "review" }) };
    }
    const hidden = privateParent();
    // An unsigned remark on one row that all can see takes nobody's place. A second link may be its signature.
    if (operation === "insert" && isForGuests(scene, table) && !hidden) {
      return theirs.length === 1 ? reach("unowned") : reach("under-parent", theirs.at(-1));
    }
    return reach("under-parent", hidden ?? first);
  }
  if (named) {
    if (operation === "insert" && speaksAs(scene, table, named, mine)) {
      return reach("forged", named);
    }
    if (operation === "insert" && maySpeakAs(scene, table, named, mine)) {
      return { ...reach("forged", named), severity: "review" };
    }
    noteForgedAuthor(scene, table, named, mine, writer);
    // Being addressed to user A doesn't let words into a conversation, or a rating onto a deal, that is A's with another.
    const joined = (SPEECH.test(table.name) || isRating(table)) && operation === "insert" && privateParent();
    return joined && joined.kind === "parent" ? reach("under-parent", joined) : undefined;
  }
  const usurped = operation === "insert" && theirs.find((link) => isOwnersToAdd(scene, table, link, mine));
  if (usurped) {
    return reach("as-owner", usurped);
  }
  const hidden = privateParent();
  if (!hidden) {
    return undefined;
  }
  // Whether a row in a trusted table lets its writer in is measured by the escalation probes.
  const asksToJoin = isPending(row) && (model.isTrusted(table) || ASKS_FOR_ENTRY.test(table.name));
  // With no foreign key, nothing shows that what is reviewed in public is private.
  const isPublic =
    permits(scene.openings, table.label, "read", true) ||
    (!hidden.parent && isRating(table) && scene.readByStrangers.has(table.label));
  // An order has one delivery, so a stranger's takes the place of the real one.
  const takesOnlyPlace = hidden.kind === "parent" && isUniqueOn(table, hidden.columns);
  const isSeen = (): boolean =>
    (operation === "insert" && isShownByParent(scene, table, hidden)) ||
    ownerSees(scene, table, row) ||
    ratesForStaff(scene, table);
  if (!asksToJoin && !isPublic && (takesOnlyPlace || isSeen())) {
    const leak = reach("under-parent", hidden);
    return ASKS_FOR_ENTRY.test(table.name) ? { ...leak, severity: "review" } : leak;
  }
  const column = hidden.columns.join(", ");
  scene.notes.push({
    code: "foreign_reference",
    severity: "warning",
    object: table.label,
    message: `A user's own row in ${table.label} can point at another user's private row through ${column}.`,
    fix: `Add to the policy's WITH CHECK that ${column} names a row the caller may see.`,
  });
  return undefined;
}

/** Its rows are what others say of a parent or ask of it, and not parts of that parent. */
export function isForGuests({ model }: Scene, table: Relation): boolean {
  return (
    model.people(table).length > 0 ||
    SPEECH.test(table.name) ||
    ASKS_FOR_ENTRY.test(table.name) ||
    isEnquiry(table) ||
    isVisitorsForm(table) ||
    isRating(table)
  );
}

/** Visitors, and not users, are invited to say how to reach them. */
function isVisitorsForm({ columns, policies }: Relation): boolean {
  return (
    columns.some(isContact) &&
    policies.some(({ command, roles }) => command === "insert" && `${roles}` === "anon")
  );
}

export function isRating({ columns }: Relation): boolean {
  return columns.some(({ name, notNull, default: given }) => RATING.test(name) && notNull && given === null);
}

/** A rating counts against what it points at, though only staff may see it. */
function ratesForStaff({ model }: Scene, table: Relation): boolean {
  return isRating(table) && table.policies.some(({ using }) => asksForRole(model, using ?? ""));
}

/** Anyone may comment on a thing for sale. Its pictures are its seller's to add, and so is a row that only a seller may add. */
function isOwnersToAdd({ model }: Scene, table: Relation, { parent }: Link, mine: Link[]): boolean {
  const isPicture =
    PICTURES.test(table.name) &&
    !!parent &&
    (/listing/i.test(parent.name) || parent.columns.some(({ name }) => PRICE.test(name)));
  const checked = wordsIn(
    policiesFor(table, "authenticated", "insert")
      .map(({ text }) => text)
      .join(),
  );
  const namesSeller = ({ columns }: Link): boolean =>
    PROVIDER.test(`${columns}`) &&
    checked.has(`${columns}`) &&
    !!parent &&
    model.people(parent).some((link) => `${link.columns}` === `${columns}`);
  return isPicture || (!model.isTrusted(table) && mine.some(namesSeller));
}

/** A table that strangers read has its own finding, and a like or a comment on one of its rows needs no second. */
function isOpen(scene: Scene, table: Relation, writer: Person): boolean {
  const guarded = (): Row[] => readRows(scene.shadow, table).filter((row) => isGuarded(scene, table, row));
  // A seller or an entry may be waiting to be listed when what points at it is tried.
  const isDirectory = table.policies.some(
    (policy) =>
      policy.command === "select" && IN_USE.test(policy.text) && isMeantToBeRead(scene, table, policy, []),
  );
  return (
    isDirectory ||
    permits(scene.openings, table.label, "read", true) ||
    (scene.readByStrangers.has(table.label) && visibleRows(scene, table, writer, guarded()).length > 0)
  );
}

function noteForgedAuthor(scene: Scene, table: Relation, named: Link, mine: Link[], writer: Person): void {
  const { model } = scene;
  const isInGroup = mine.some(({ kind }) => kind !== "person");
  const isAuthor = named.part === PART.author || named.part === PART.stamp || named.isWriter;
  if (
    writer.id !== scene.owner.id &&
    isInGroup &&
    isAuthor &&
    (!model.isTrusted(table) || model.people(table).length === 1) &&
    !LISTS_PEOPLE.test(table.name)
  ) {
    const rest = table.columns.filter(({ name, generated }) => !generated && !named.columns.includes(name));
    scene.notes.push({
      code: "forged_author",
      severity: "warning",
      object: table.label,
      message: `Inside their group, a member can set ${named.columns} of a row in ${table.label} to another user.`,
      fix: `Require ${named.columns} = (select auth.uid()) on insert, and: revoke update on ${table.sql} from anon, authenticated; grant update (${rest.map((column) => name(column.name)).join(", ")}) on ${table.sql} to authenticated;`,
    });
  }
}

/** Whether the row is in a group that a stranger made, such as the chat that the same call started. */
function hasNewParent(scene: Scene, table: Relation, { values }: Row): boolean {
  return scene.model
    .owningLinks(table)
    .some(
      ({ kind, parent, columns, parentColumns }) =>
        kind === "parent" &&
        parent &&
        readRows(scene.shadow, parent).some(
          (row) =>
            !isGuarded(scene, parent, row) &&
            columns.every((name, place) => values[name] === row.values[parentColumns[place] ?? ""]),
        ),
    );
}

/** A row may be addressed to user A, or let them into the writer's group. It may not be signed by them. */
function speaksAs(scene: Scene, table: Relation, named: Link, mine: Link[]): boolean {
  const { model } = scene;
  const decides = model.mentions.ofPolicies(table).words.has(named.columns[0] ?? "");
  const writersPart = mine.find(({ kind }) => kind === "person")?.part;
  if (writersPart === PART.stamp && decides && isPlanted(table, named, mine)) {
    return true;
  }
  if (writersPart !== undefined) {
    const outranks = named.part < writersPart && named.part <= PART.stamp;
    // Where only the other party may ever write the row, as a coach writes a plan, its user is the recipient.
    const onlyReceives =
      writersPart === PART.neutral &&
      !SOLE_OWNER.test(`${named.columns}`) &&
      policiesFor(table, "authenticated", "insert").every(
        ({ check }) =>
          !wordsIn(check ?? "").has(`${named.columns}`) &&
          mine.some(({ columns }) => wordsIn(check ?? "").has(`${columns}`)),
      );
    const invites =
      named.part === PART.owner &&
      (writersPart === PART.stamp || onlyReceives || LISTS_PEOPLE.test(table.name));
    return (
      outranks && !invites && (decides || (named.part === PART.author && writersPart === PART.addressee))
    );
  }
  const isList =
    DESCRIBES_PEOPLE.test(table.name) ||
    LISTS_PEOPLE.test(table.name) ||
    (model.isTrusted(table) && !model.isGroup(table) && !SOLE_OWNER.test(`${named.columns}`));
  if (isList && named.part !== PART.author) {
    return false;
  }
  return named.part <= PART.owner || (named.part === PART.stamp && decides);
}

/** A stamp of who made a row is no invitation where the row is its owner's alone, or where the maker has no say in it after. */
function isPlanted(table: Relation, named: Link, mine: Link[]): boolean {
  const isList = LISTS_PEOPLE.test(table.name) || DESCRIBES_PEOPLE.test(table.name);
  if (isList || named.part === PART.addressee || mine.some(({ kind }) => kind !== "person")) {
    return false;
  }
  const later = wordsIn(table.policies.map(({ using }) => using).join());
  return SOLE_OWNER.test(`${named.columns}`) || !mine.some(({ columns }) => later.has(`${columns}`));
}

/** Where no name tells who wrote a text, and the policies don't tell either, user A may seem to have. */
function maySpeakAs({ model }: Scene, table: Relation, named: Link, mine: Link[]): boolean {
  const linked = model.linkedColumns(table);
  const hasText = table.columns.some(
    ({ name, type, default: given }) =>
      type === "text" &&
      given === null &&
      !linked.includes(name) &&
      !table.checks.some(({ columns, expression }) => columns.includes(name) && expression.includes(" ANY ")),
  );
  const writer = mine.find(({ kind }) => kind === "person");
  const checked = wordsIn(
    policiesFor(table, "authenticated", "insert")
      .map(({ check }) => check)
      .join(),
  );
  const isEitherSide =
    writer?.part === PART.neutral && checked.has(`${named.columns}`) && checked.has(`${writer.columns}`);
  // One row for each two people is their meeting place, and neither's words.
  const isPair = table.indexes.some(
    ({ unique, columns }) => unique && [named, writer].every((link) => columns.includes(`${link?.columns}`)),
  );
  const isOnlyPerson = !writer && model.people(table).length === 1 && !model.isTrusted(table);
  return named.part === PART.neutral && hasText && ((isEitherSide && !isPair) || isOnlyPerson);
}

/** A team has no owner column, so a new one is its founder's, or nobody's until someone joins. */
function foundsOwnGroup(scene: Scene, table: Relation, row: Row, writer: Person): boolean {
  const { model, shadow } = scene;
  if (writer.id === null || model.people(table).some((link) => !link.nullable)) {
    return false;
  }
  const joined = model
    .withTriggered([table])
    .some(
      (other) =>
        other !== table &&
        model.links(other).some(({ parent }) => parent === table) &&
        readRows(shadow, other).some(
          (each) =>
            !isGuarded(scene, other, each) &&
            Object.values(each.values).includes(writer.id) &&
            Object.values(each.values).includes(row.values.id),
        ),
    );
  return joined || (model.isGroup(table) && !permits(scene.openings, table.label, "read", true));
}

function isPending({ values }: Row): boolean {
  return Object.entries(values).some(
    ([name, value]) => PENDING.test(value ?? "") || (APPROVAL.test(name) && (value ?? "false") === "false"),
  );
}

/** A policy shows rows by that parent alone, to one of its people who need not be user A: its client, its group's admin. */
function isShownByParent({ model }: Scene, table: Relation, { parent, columns }: Link): boolean {
  const others = table.columns.filter(({ name }) => name !== "id" && !columns.includes(name));
  const isByParent = (branch: string): boolean => {
    const words = wordsIn(branch.replace(/(\w+)\.\w+/g, (column, of) => (of === table.name ? column : "")));
    return (
      words.has(`${columns}`) &&
      !others.some(({ name }) => words.has(name)) &&
      model.mentions.closure(branch).tables.some((each) => each === parent) &&
      asksWho(model, branch)
    );
  };
  const policies = policiesFor(table, "authenticated", "select");
  return (
    policies.every(({ permissive }) => permissive) &&
    policies.some(({ using }) => alternativesIn(using ?? "false").some(isByParent))
  );
}

/** Whether the row reaches user A as an ordinary user. An administrator sees everything. */
function ownerSees(scene: Scene, table: Relation, row: Row): boolean {
  return asOrdinaryOwner(scene, table, () => visibleRows(scene, table, scene.owner, [row]).length > 0);
}

export function asOrdinaryOwner<T>(scene: Scene, except: Relation | undefined, work: () => T): T {
  return scene.shadow.trial(() => {
    for (const table of [...scene.appointments].filter((each) => each !== except)) {
      removeGuarded(scene, table);
    }
    return work();
  });
}
