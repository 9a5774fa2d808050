// Carries out one task: goes to its place, uses the control or the form, and notes what that brings to light.
import type { Step } from "../../api/journeys.ts";
import type { Action, Actor, Observation } from "../actor.ts";
import type { Control, Form } from "../observations.ts";
import { hasParameter } from "../routes.ts";
import { type Agenda, RANKS, type Task } from "./agenda.ts";
import { clickOn, entries, entryFor, MAX_CHOICES, optionClicks, radioClicks, type Variant } from "./forms.ts";
import type { Walk } from "./walk.ts";

const MAX_OPTIONS = 6;
const MAX_LEADING_FIELDS = 3;

export class TaskRunner {
  /** For each form, whether any way of filling it got through. */
  readonly accepted = new Map<string, { task: Task; isAccepted: boolean }>();
  readonly #actor: Actor;
  readonly #walk: Walk;
  readonly #reloaded = new Set<string>();
  #round = 0;

  constructor(actor: Actor, walk: Walk) {
    this.#actor = actor;
    this.#walk = walk;
  }

  /** Gives what came of it, or nothing if it is no longer there. */
  async run(task: Task, agenda: Agenda): Promise<Observation | undefined> {
    const walk = this.#walk;
    this.#actor.holdsBack = true;
    const way = await this.#reach(task, agenda);
    const before = walk.here;
    const target = way && before && agenda.locate(task, before);
    if (!target) {
      return undefined;
    }
    walk.own = [...way];
    this.#actor.holdsBack = !task.last;
    const later = (more: Partial<Task>) =>
      agenda.add({ ...task, rank: RANKS.variant, last: undefined, ...more });
    await ("fields" in target ? this.#submit(target, task, later) : this.#use(target, task, later));
    const after = await walk.observe();

    const { heldBack } = after.screen.effects;
    if (heldBack) {
      agenda.add({ ...task, last: heldBack });
      walk.here = undefined;
      return undefined;
    }
    if ("fields" in target) {
      this.#followUpForm(target, task, before, after, later);
    } else {
      this.#warnIfDead(target, after);
    }
    await this.#explore(way, target, after, before, agenda);
    return after;
  }

  /** Gives the way by which the task counts as reached. */
  async #reach(task: Task, agenda: Agenda): Promise<Step[] | undefined> {
    const walk = this.#walk;
    const isThere = () => walk.here && !walk.isBroken && agenda.locate(task, walk.here);
    if (isThere()) {
      return task.ways[0];
    }
    for (const way of task.ways) {
      walk.own = way;
      const shortcut = this.#shortcut(way, task);
      for (const steps of shortcut ? [shortcut, way] : [way]) {
        const taken = await walk.follow(steps);
        if (isThere()) {
          return steps === way ? taken : way;
        }
      }
    }
    return undefined;
  }

  /** A click in the page that is open is several times faster than loading one. */
  #shortcut([first, ...rest]: Step[], task: Task): Step[] | undefined {
    const { here, isBroken } = this.#walk;
    if (!here || isBroken || !first || !("goto" in first)) {
      return undefined;
    }
    const { controls, address } = here.screen;
    const from = rest.findLastIndex(
      (step) => "click" in step && controls.some(({ name }) => name === step.click),
    );
    if (from >= 0 && (here.route === task.route || address === first.goto)) {
      return rest.slice(from);
    }
    const link = controls.find(({ href }) => href === first.goto && href !== address);
    return link && [clickOn(link) as Step, ...rest];
  }

  /** Gives the most choices that any select had. A field that has gone meanwhile is passed over. */
  async #enter(actions: Action[]): Promise<number> {
    let most = 0;
    for (const action of actions) {
      const { problem, step, choices = 0 } = await this.#walk.take(action);
      if (!problem || !this.#actor.tab?.usable) {
        this.#walk.own.push(step);
      }
      most = Math.max(most, choices);
    }
    return most;
  }

  async #use(control: Control, task: Task, later: (more: Partial<Task>) => void): Promise<void> {
    const choices = await this.#enter([
      control.field ? entryFor(control.field, task.choice ?? 0) : clickOn(control),
    ]);
    for (let choice = 1; task.choice === undefined && choice < Math.min(choices, MAX_CHOICES); choice += 1) {
      later({ choice });
    }
  }

  async #submit(form: Form, task: Task, later: (more: Partial<Task>) => void): Promise<void> {
    const variant = task.variant as Variant;
    this.#round += 1;
    const option = variant.option ? [clickOn(variant.option)] : [];
    const first = [
      ...radioClicks(form, variant),
      ...entries(form, form.fields, variant, this.#round),
      ...option,
    ];
    const choices = Math.max(await this.#enter(first), ...form.radios.map(({ length }) => length));

    // A choice may bring more fields, and change the names of the buttons.
    const page = await this.#actor.tab?.call("read");
    const grown = page?.forms.find(
      ({ shape, fields }) => shape === form.shape && fields[0]?.name === form.fields[0]?.name,
    );
    const added = grown?.fields.filter(({ name }) => form.fields.every((field) => field.name !== name)) ?? [];
    await this.#enter(entries(grown ?? form, added, variant, this.#round));
    if (page && grown && !variant.option) {
      await this.#enter(optionClicks(form, grown, page, this.#round));
    }

    const place = form.submits.findIndex(({ name }) => name === variant.submit?.name);
    const submit = variant.submit && ((grown ?? form).submits[Math.max(0, place)] ?? variant.submit);
    await this.#enter(submit ? [clickOn(submit)] : [{ press: "Enter" }, { press: "Tab" }]);

    if (variant.fills === "all" && !this.accepted.has(task.key) && !task.last) {
      for (let choice = 1; choice < Math.min(choices, MAX_CHOICES); choice += 1) {
        later({ variant: { ...variant, choice } });
      }
      const siblings = form.otherButtons.length > 1 ? form.otherButtons.slice(0, MAX_OPTIONS) : [];
      for (const button of siblings) {
        later({ variant: { ...variant, option: button } });
      }
    }
  }

  #followUpForm(
    form: Form,
    task: Task,
    before: Observation,
    after: Observation,
    later: (more: Partial<Task>) => void,
  ): void {
    const variant = task.variant as Variant;
    const { works, wasRefused, session } = after.traffic;
    const same = after.screen.forms.find(({ shape }) => shape === form.shape);
    const wasSent = works.length > 0 || session !== undefined || !same || after.route !== before.route;
    const isAccepted =
      wasSent || !wasRefused || after.findings.length > 0 || this.accepted.get(task.key)?.isAccepted === true;
    this.accepted.set(task.key, { task, isAccepted });

    // A form that checks its fields in its own code shows what it requires only by refusing.
    if (variant.fills !== "all" && !wasSent && !wasRefused) {
      const invalid = same.fields.filter(({ isInvalid }) => isInvalid).map(({ name }) => name);
      const leading = variant.fills === "required" ? 1 : variant.fills + 1;
      if (invalid.length > 0 && !variant.alsoRequired) {
        later({ variant: { ...variant, alsoRequired: invalid }, rank: RANKS.form });
      } else if (
        leading < form.fields.length &&
        leading <= MAX_LEADING_FIELDS &&
        !form.fields[leading - 1]?.isRequired
      ) {
        later({ variant: { ...variant, fills: leading }, rank: RANKS.form });
      }
    }
  }

  #warnIfDead({ name, isCurrent, href, field, places }: Control, { screen, route }: Observation): void {
    if (!screen.effects.didSomething && !isCurrent && !field && (!href || href.endsWith("#"))) {
      const message = `Clicking "${name}" does nothing.`;
      this.#walk.warnings.set(`${route} ${message}`, { message, route, places });
    }
  }

  async #explore(
    way: Step[],
    used: Control | Form,
    after: Observation,
    before: Observation,
    agenda: Agenda,
  ): Promise<void> {
    const walk = this.#walk;
    const steps = walk.own;
    const hasSaved = after.traffic.works.length > 0;
    if (walk.isBroken || after.screen.outcome === "left" || after.traffic.session !== undefined) {
      return;
    }
    if (hasSaved) {
      walk.writes.push(steps);
    }
    // What was saved is still there when the page is opened again, and needn't be saved twice.
    const reopened: Step[] =
      hasParameter(after.route) || after.route === before.route ? way : [{ goto: after.screen.address }];
    const isLasting = hasSaved || (after.route !== before.route && !hasParameter(after.route));
    const isNew = agenda.discover(after, [...(isLasting ? [reopened] : []), steps, walk.sinceLoad]);
    if (!hasSaved) {
      agenda.pressOn(used, before, after, isNew, steps);
    }
    if (isNew || hasSaved) {
      await walk.inspect({ scans: false });
    }
    if (hasParameter(after.route) && !this.#reloaded.has(after.route)) {
      this.#reloaded.add(after.route);
      await walk.photograph(`Opened ${after.screen.heading || "a record"} at ${after.route}`);
      walk.own = [...steps, { reload: true }];
      await walk.follow([{ reload: true }]);
    }
  }
}
