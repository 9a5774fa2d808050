import type { Fault } from "../faults.ts";
import type { Scene } from "../probe/scene.ts";
import type { Operation } from "../sql/openings.ts";
import { needFor, type Removal } from "./app-needs.ts";
import { type Party, partiesTo, type Subject } from "./powers.ts";
import { withSql } from "./trial.ts";

export type Remedy = Pick<Fault, "fix" | "fixTried">;

export interface Search {
  subject: Subject;
  /** Gentlest first. */
  candidates: string[];
  isClosed(): boolean;
  removal: Omit<Removal, "target">;
  /** What ordinary users could do only by mistake, and may lose. */
  unmeant?: Operation[];
  /** What to say where no candidate will do. */
  advice: string;
}

const measured = new WeakMap<Scene, Map<string, { party: Party; had: string[] }[]>>();

/**
 * The first SQL that closes the leak, breaks no policy, and leaves every party and the app's own queries working.
 * Failing that, advice, with the gentlest SQL that closes it and what that would cost.
 */
export function chooseFix(
  scene: Scene,
  { subject, candidates, isClosed, removal, unmeant = [], advice }: Search,
): Remedy {
  const need = candidates.length > 0 ? needFor(scene, { ...removal, target: subject }) : undefined;
  const parties = candidates.length > 0 && !need ? powersBefore(scene, subject) : [];
  let costly: string | undefined;
  for (const sql of new Set(candidates)) {
    const outcome = withSql(scene, sql, () => {
      const noted = scene.notes.length;
      const loss = isClosed() ? { text: need ?? firstLoss(parties, unmeant) } : undefined;
      return scene.notes.slice(noted).some(({ code }) => code === "broken") ? undefined : loss;
    });
    if (outcome && !outcome.text) {
      return { fix: sql, fixTried: true };
    }
    costly ??= outcome?.text && costlyAdvice(advice, outcome.text, sql);
    if (costly && need) {
      break;
    }
  }
  return { fix: costly ?? advice };
}

function powersBefore(scene: Scene, subject: Subject): { party: Party; had: string[] }[] {
  const known = measured.get(scene) ?? new Map();
  measured.set(scene, known);
  const key = `${subject.label} ${subject.columns?.map(({ name }) => name)}`;
  const measure = (party: Party) => ({ party, had: withSql(scene, "select", () => party.powers()) ?? [] });
  known.set(key, known.get(key) ?? partiesTo(scene, subject).map(measure));
  return known.get(key);
}

function firstLoss(parties: { party: Party; had: string[] }[], unmeant: Operation[]): string | undefined {
  for (const { party, had } of parties.filter((each) => each.had.length > 0)) {
    const has = party.powers();
    const isMeant = (power: string): boolean =>
      !!party.isStaff || !unmeant.some((operation) => power.startsWith(`${operation} `));
    const lost = had.find((power) => !has.includes(power) && isMeant(power));
    if (lost) {
      return `${party.who} could no longer ${lost}`;
    }
  }
  return undefined;
}

export function costlyAdvice(advice: string, cost: string, sql: string): string {
  return `${advice}\nThis SQL closes it, but may break the app, since ${cost}:\n${sql}`;
}
