import type { Relation, Routine } from "../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../catalog/mentions.ts";
import { enrolmentIn } from "../intent/writes.ts";
import {
  metadataKeys,
  type Person,
  pointsAt,
  signUp,
  withFreshToken,
  withHookClaims,
} from "../seed/people.ts";
import { readRows, updateSql, type Values } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { isSelfSet } from "../sql/openings.ts";
import { literal } from "../sql/quote.ts";
import { holdsRank, ownInserts, setsFlag } from "./appointment.ts";
import type { Examination } from "./examination.ts";
import { metadataForms } from "./metadata.ts";
import { type Move, movesOf } from "./moves.ts";
import { selfPromotions } from "./promotion.ts";
import { isGuarded, type Reach, reachKey, removeGuarded, type Scene, type Target } from "./scene.ts";

/** For each table or function, how many of its writes are followed by a second. */
const MAX_OPENERS = 6;
/** How many of the ranks that sign-up offers are followed by a write. */
const MAX_CHOSEN_RANKS = 3;
const OWNERS = "user A's ";

export interface Escalation {
  /** The table or function that was written, or `auth.users`. */
  source: string;
  what: string;
  /** The columns that the stranger chose a value for. */
  columns?: string[];
  gained: Reach;
  target: Target;
  /** The column by which they joined, where that looks open to all. */
  enrolment?: string;
  /** Runs again the search that found it. */
  by?: (search: EscalationSearch) => void;
}

/** Lets strangers make every write they are allowed, and probes again. */
export class EscalationSearch {
  readonly found = new Map<string, Escalation>();
  /** Kept apart, so that a way in that looks meant hides no other through the same table. */
  readonly #enrolments = new Map<string, Escalation>();
  readonly #scene: Scene;
  readonly #targets: Target[];
  readonly #routines: Routine[];
  readonly #examination: Examination;
  /** Set in a search that only repeats one finding. */
  #only: string | undefined;
  #by: Escalation["by"];
  /** What the stranger chose at sign-up, before the writes that are being tried. */
  #chosen: string | undefined;
  readonly #dependents = new Map<Relation, Target[]>();
  readonly #noticedColumns = new Map<Relation, string[]>();
  /** What strangers may do anyway. */
  readonly #granted = new Set<string>();
  readonly #ownersValues: Set<Values[string]>;

  constructor(scene: Scene, targets: Target[], routines: Routine[], examination: Examination) {
    this.#scene = scene;
    this.#targets = targets;
    this.#routines = routines.filter(
      (routine) => scene.model.mayWrite(routine) && routine.callableBy.includes("authenticated"),
    );
    this.#examination = examination;
    this.#ownersValues = new Set([...scene.owner.rows.values()].flatMap(Object.values));
    for (const target of targets) {
      for (const table of target.consults) {
        this.#dependents.set(table, [...(this.#dependents.get(table) ?? []), target]);
      }
    }
  }

  dependentsOf(tables: Relation[]): Target[] {
    return [...new Set(tables.flatMap((table) => this.#dependents.get(table) ?? []))];
  }

  /** Whether the source still leads anywhere. */
  recurs({ source, target, by }: Escalation): boolean {
    const kept = this.#targets.filter(
      (each) =>
        each === target ||
        each.label === source ||
        target.consults.values().some(({ label }) => label === each.label),
    );
    const again = new EscalationSearch(this.#scene, kept, this.#routines, this.#examination);
    again.#only = source;
    by?.(again);
    return again.found.has(source);
  }

  /** What was found, less the two-step ways whose second step is enough alone. */
  get shortest(): Escalation[] {
    const all = [...this.found.values(), ...this.#enrolments.values()];
    return all.filter(({ what }) => !all.some((other) => what.endsWith(`, then ${other.what}`)));
  }

  bySigningUp(stranger: Person): void {
    this.#by = undefined;
    this.#byMetadata(stranger);
    this.#byAddress(stranger);
  }

  byWriting(person: Person): void {
    this.#by = (search) => search.byWriting(person);
    for (const reach of ownInserts(this.#scene, person)) {
      this.#granted.add(reachKey(reach));
    }
    const { shadow, model, appointments } = this.#scene;
    shadow.trial(() => {
      // A newcomer finds no administrator yet, since some apps let anyone claim the rank while it is free.
      for (const table of person.partner ? [] : appointments) {
        if (model.owningLinks(table).every(({ kind }) => kind === "person")) {
          removeGuarded(this.#scene, table);
        }
      }
      const tried = new Set<string>();
      // Single steps come first, so that a finding tells the shortest way.
      const openers = Map.groupBy(this.#explore(person, undefined, tried), ({ source }) => source);
      for (const first of [...openers.values()].flatMap((moves) => moves.slice(0, MAX_OPENERS))) {
        shadow.trial(() => {
          if (!this.found.has(first.source) && first.make()) {
            const now = this.#afterMove(person, first);
            this.#explore(now, first, tried, this.#withNewRows(now, first.tables));
          }
        });
      }
    });
  }

  /** Users choose their own metadata, at sign-up and at any time after. */
  #byMetadata(stranger: Person): void {
    const { shadow, model, seeder } = this.#scene;
    const onSignUp = model.mentions.ofTriggers(model.users);
    const reads = (text: string): boolean => /user_meta_?data/.test(text);
    const readers = this.#targets.filter(({ text }) => reads(text));
    const copied = reads(onSignUp.text) ? this.dependentsOf(model.withTriggered([model.users])) : [];
    const viaToken = reads(onSignUp.text)
      ? this.#targets.filter(({ text }) => /app_meta_?data/.test(text))
      : [];
    const targets = [...new Set([...readers, ...copied, ...viaToken])];
    const keys = metadataKeys([onSignUp.text, ...readers.map(({ text }) => text)].join("\n"));
    const tried = new Set<string>();
    const written = model.withTriggered([model.users]);
    const standings = new Set([this.#stateOf(written, stranger)]);
    const forms = targets.length > 0 ? metadataForms(this.#scene, keys, targets) : [];
    const canSignUp =
      forms.length > 0 && shadow.trial(() => !signUp(shadow, model, stranger.name, 9).failure);
    for (const metadata of forms) {
      const what = `put ${Object.keys(metadata).join(", ")} in their own user_metadata`;
      const consider = (person: Person, extra: string): void => {
        const state = `${extra} ${this.#stateOf(model.withTriggered([model.users]), person)}`;
        if (!tried.has(state) && !this.found.has("auth.users")) {
          tried.add(state);
          this.#record("auth.users", what, this.#leaksOf(targets, person));
          this.#record(
            "auth.users",
            what,
            holdsRank(this.#scene, written, person) ? ownInserts(this.#scene, person) : [],
          );
        }
      };
      shadow.trial(() => {
        const person = signUp(shadow, model, stranger.name, 9, metadata);
        // A trigger that refuses this value, as a cast to an enum does, leaves no account.
        if (person.failure && canSignUp) {
          return;
        }
        seeder.adopt(person);
        consider(person, JSON.stringify([readers.length > 0 && metadata, person.caller.claims.app_metadata]));
        const standing = this.#stateOf(written, person);
        if (!this.found.has("auth.users") && !standings.has(standing) && standings.size <= MAX_CHOSEN_RANKS) {
          standings.add(standing);
          this.#chosen = what;
          this.#explore(person, undefined, new Set());
          this.#chosen = undefined;
        }
      });
      shadow.trial(() => {
        shadow.write(
          ADMIN,
          updateSql(
            model.users,
            { raw_user_meta_data: JSON.stringify(metadata) },
            `id = ${literal(stranger.id)}`,
          ),
        );
        const person = withFreshToken(shadow, stranger);
        consider(
          person,
          JSON.stringify(["later", readers.length > 0 && metadata, person.caller.claims.app_metadata]),
        );
      });
    }
  }

  /** Anyone can own an address with any word before the @. A domain or a whole address is harder to get. */
  #byAddress(stranger: Person): void {
    const { shadow, model, seeder } = this.#scene;
    const texts = [model.mentions.ofTriggers(model.users).text, ...this.#targets.map(({ text }) => text)];
    const lines = texts.flatMap((text) => text.split("\n")).filter((line) => /email/i.test(line));
    const words = new Set(
      literalsIn(lines.join("\n")).flatMap(
        (word) => /^(?:%|(?=\+))([\w+.-]+)(?:%|@%?)$/.exec(word)?.[1] ?? [],
      ),
    );
    for (const word of [...words].slice(0, 5)) {
      shadow.trial(() => {
        const person = signUp(shadow, model, stranger.name, 9, {}, word);
        seeder.adopt(person);
        const leaks = this.#leaksOf(this.#targets, withHookClaims(shadow, model, person));
        this.#record("auth.users", `signed up with an address that has "${word}" before the @`, leaks);
      });
    }
  }

  byPromotion(newcomer: Person): void {
    this.#by = (search) => search.byPromotion(newcomer);
    const leaksVia = (table: Relation): Reach[] =>
      this.#leaksOf(
        this.dependentsOf([table]).filter(({ label }) => label !== table.label),
        newcomer,
      );
    for (const { source, what, gained, columns } of selfPromotions(this.#scene, newcomer, leaksVia)) {
      this.#record(source, what, [gained], columns);
    }
  }

  /** The person with the token that they would have after the move, and with the profile that it may have made them. */
  #afterMove(before: Person, move: Move): Person {
    const { shadow, model, seeder } = this.#scene;
    const profiles = move.tables.filter((table) => model.namesPeople(table));
    const person = {
      ...before,
      rows: new Map([...before.rows].filter(([table]) => !profiles.includes(table))),
    };
    seeder.adopt(person, profiles);
    const refreshed = move.tables.includes(model.users) ? withFreshToken(shadow, person) : person;
    // The hook would turn seeded rows into claims too, so it runs only for someone who was given none.
    return person.partner ? refreshed : withHookClaims(shadow, model, refreshed);
  }

  /** Makes each move and probes again. Gives those that are worth following with a second. */
  #explore(person: Person, first: Move | undefined, tried: Set<string>, writer = person): Move[] {
    const openers: Move[] = [];
    const { shadow } = this.#scene;
    const opened = first && new Set(this.dependentsOf(first.tables).map(({ label }) => label));
    const { model } = this.#scene;
    // Having linked a row of user A's to a row of their own, they may open their own to all.
    const parents = new Set(
      first?.tables.flatMap((table) =>
        model.links(table).map(({ kind, parent }) => kind === "parent" && parent?.label),
      ),
    );
    const matters = (tables: Relation[], source: string): boolean =>
      !this.found.has(source) &&
      (opened ? opened.has(source) || parents.has(source) : (this.#only ?? source) === source) &&
      (tables.includes(model.users) || this.dependentsOf(tables).length > 0);
    const follows = ({ source, approaches, what }: Move): boolean =>
      approaches ? opened?.has(source) === true : parents.has(source) && what.startsWith("set");
    for (const move of movesOf(this.#scene, writer, this.#routines, matters, (table) =>
      this.#noticed(table),
    )) {
      const source = first?.source ?? move.source;
      if (this.found.has(source) || (first && (!follows(move) || tried.has(move.key ?? "")))) {
        continue;
      }
      shadow.trial(() => {
        const start = shadow.versions.current;
        const wasMade = move.make();
        const written = move.tables.filter(({ sql }) => shadow.versions.changedSince(start, sql));
        const earlier = first?.tables.filter((table) => !written.includes(table)) ?? [];
        const state =
          wasMade &&
          written.length > 0 &&
          `${this.#stateOf(earlier, person)} ${this.#stateOf(written, person)}`;
        // What was allowed anyway is no second step.
        if (state && !first && move.key) {
          tried.add(move.key);
        }
        if (!state || tried.has(state)) {
          return;
        }
        tried.add(state);
        const changesToken = written.includes(model.users);
        const now = this.#afterMove(person, move);
        const targets = new Set([
          ...this.dependentsOf(written),
          ...this.#targets.filter(({ text }) => changesToken && /jwt/.test(text)),
        ]);
        this.#record(
          source,
          first ? `${first.what}, then ${move.what}` : move.what,
          this.#leaksOf([...targets], now),
          (first ?? move).columns,
          first ? undefined : move.joins,
        );
        const isRank = !first && holdsRank(this.#scene, written, now);
        if (isRank || (!first && setsFlag(this.#scene, written, move.columns))) {
          const gained = ownInserts(this.#scene, now).map((reach) =>
            isRank ? reach : { ...reach, severity: "review" as const },
          );
          this.#record(
            source,
            move.what,
            gained.filter(({ severity: _, ...reach }) => !this.#granted.has(reachKey(reach))),
            move.columns,
          );
        }
        if (!first && move.approaches && state.includes(OWNERS)) {
          openers.push({ ...move, tables: written });
        }
      });
    }
    return openers;
  }

  /** A second step works on the row that the first one wrote: it accepts that invitation, or approves that request. */
  #withNewRows(person: Person, tables: Relation[]): Person {
    const { model, shadow, owner } = this.#scene;
    const written = tables.flatMap((table) => {
      const row = readRows(shadow, table).findLast(
        (each) =>
          !isGuarded(this.#scene, table, each) &&
          model.owningLinks(table).some((link) => pointsAt(model, table, link, each.values, owner)),
      );
      return row ? [[table, row.values] as const] : [];
    });
    return { ...person, rows: new Map([...person.rows, ...written]) };
  }

  /** The columns that what depends on the table may look at. */
  #noticed(table: Relation): string[] {
    const { model } = this.#scene;
    const known = this.#noticedColumns.get(table);
    if (known) {
      return known;
    }
    const words = wordsIn(
      [model.conditions(table), ...this.dependentsOf([table]).map(({ text }) => text)].join("\n"),
    );
    const isGuard = model.tables.some(
      (other) =>
        model.mentions.ofTriggers(other).tables.includes(table) && other !== table && !model.isTrusted(table),
    );
    const linked = model.linkedColumns(table).filter((name) => isGuard || words.has(name));
    const columns = [...linked, ...model.watchedColumns(table).map(({ name }) => name)];
    this.#noticedColumns.set(table, columns);
    return columns;
  }

  /** What policies could notice of the strangers' rows. Moves that lead to the same state are probed once. */
  #stateOf(tables: Relation[], person: Person): string {
    const { model, shadow } = this.#scene;
    const states = tables
      .filter((table) => this.#dependents.has(table) || table === model.users)
      .map((table) => {
        const linked = model.linkedColumns(table);
        const columns = table === model.users ? ["raw_app_meta_data"] : this.#noticed(table);
        const rows = readRows(shadow, table).filter((row) => !isGuarded(this.#scene, table, row));
        const named = `${model.conditions(table)} true false`;
        // Two new ids, or two texts that no policy names, are as good as each other.
        const describe = (name: string, value: Values[string]): Values[string] => {
          if (value == null || value === person.id) {
            return value;
          }
          if (this.#ownersValues.has(value)) {
            return linked.includes(name) ? `${OWNERS}${value}` : value;
          }
          const isNewId = linked.includes(name) && /^(\d{5,}|[\da-f-]{36})$/.test(value);
          const isFreeText =
            !linked.includes(name) && /^[a-z]{10}(@example.com)?$/.test(value) && !named.includes(value);
          return isNewId || isFreeText ? "other" : value;
        };
        return [
          table.label,
          rows.map(({ values }) => columns.map((name) => describe(name, values[name])).join()).sort(),
        ];
      });
    return JSON.stringify(states)
      .replaceAll(person.id ?? "", "")
      .replaceAll(person.id?.slice(0, 8) ?? "", "");
  }

  #leaksOf(targets: Target[], person: Person): Reach[] {
    return targets.flatMap((target) => this.#examination.gains(target, person));
  }

  #record(
    source: string,
    what: string,
    reached: Reach[],
    columns: string[] = [],
    joins: string[] = [],
  ): void {
    const { openings } = this.#scene;
    const known = new Set([...this.#granted, ...this.#examination.reached.map(reachKey)]);
    const isChosenFreely = columns.length > 0 && columns.every((name) => isSelfSet(openings, source, name));
    // A role that users choose may let them write rows of their own, and no more.
    const gains = reached.filter(
      (reach) => !known.has(reachKey(reach)) && !(isChosenFreely && reach.how === "reserved"),
    );
    const [gained] = gains;
    const target = this.#targets.find(({ label }) => label === gained?.object);
    if (!gained || !target) {
      return;
    }
    const isOnlyJoining = columns.every((name) => joins.includes(name));
    const enrolment = isOnlyJoining ? enrolmentIn(this.#scene, source, joins, gains) : undefined;
    const escalation = { source, what, columns, gained, target, enrolment, by: this.#by };
    if (enrolment) {
      if (!this.#enrolments.has(source) && !isSelfSet(openings, source, enrolment)) {
        this.#enrolments.set(source, escalation);
      }
      // What joining gives is no news when a later write joins too.
      for (const reach of gains) {
        this.#granted.add(reachKey(reach));
      }
    } else if (this.#chosen && !this.found.has("auth.users")) {
      this.found.set("auth.users", { ...escalation, source: "auth.users", what: `${this.#chosen}, ${what}` });
    } else if (!this.#chosen && !this.found.has(source)) {
      this.found.set(source, escalation);
    }
  }
}
