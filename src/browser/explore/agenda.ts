// What is left to try, and in which order.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import type { Control, Effects, Form } from "../observations.ts";
import { hasParameter, routeOf } from "../routes.ts";
import { firstVariants, isAccountForm, type Variant } from "./forms.ts";

/** The text and the files of what the change touched. */
export type Touched = { text: string; files: string[] };

export type Task = {
  /** Finds its control or form in a page. */
  key: string;
  name: string;
  route: string;
  /** Steps that lead from a fresh page to where it is, the likeliest first. */
  ways: Step[][];
  rank: number;
  isTouched: boolean;
  /** It signs a person up or in, and so may rightly turn them away. */
  isAccountForm?: boolean;
  /** For a form. */
  variant?: Variant;
  /** For a select that stands alone. */
  choice?: number;
  /** It was held back once, and now runs in earnest. */
  last?: Effects["heldBack"];
};

/** Forms make the records that links lead to, and plain buttons may remove them. */
export const RANKS = { accountForm: 0, form: 1, link: 2, control: 3, variant: 4, alike: 5 };
const LATENESS = { delete: 1, guest: 2, signOut: 3 };
const MAX_ALIKE = 8;
const FIRST_ALIKE = 3;
const MAX_WAY = 40;
const MAX_ONWARD = 24;

/** Records differ only by what was typed into them. */
const general = (name: string): string => name.toLowerCase().replace(/sample\d+\w*.*|\d+/g, "#");

const namesIn = ({ controls, forms }: Observation["screen"]): { name: string }[] => [
  ...controls,
  ...forms.flatMap(({ fields }) => fields),
];

export class Agenda {
  /** Where a form to sign up or in was seen. */
  readonly accountRoutes = new Set<string>();
  readonly #routes: Set<string>;
  readonly #touched: Touched;
  readonly #touchedRoutes = new Set<string>();
  readonly #known = new Set<string>();
  readonly #alike = new Map<string, number>();
  /** The first route at which each page was seen. A sign-in page stands at every address. */
  readonly #firstRoutes = new Map<string, string>();
  readonly #onward = new Map<string, number>();
  #tasks: Task[] = [];

  constructor(routes: Set<string>, touched: Touched) {
    this.#routes = routes;
    this.#touched = touched;
  }

  get waiting(): readonly Task[] {
    return this.#tasks;
  }

  add(task: Task): void {
    this.#tasks.push(task);
  }

  /** Adds what is new in a page, and says whether anything was. */
  discover({ screen, route }: Pick<Observation, "screen" | "route">, ways: Step[][]): boolean {
    const before = this.#known.size;
    if (this.#isCopy(screen, route)) {
      return false;
    }
    this.#known.add(route);
    const { files, text } = this.#touched;
    const mentions = (words: string) => words.length > 2 && text.includes(words);
    if (mentions(screen.heading)) {
      this.#touchedRoutes.add(route);
    }
    const distinct = [...new Map(ways.map((way) => [JSON.stringify(way), way])).values()];
    const common = { route, ways: distinct.filter((way) => way.length <= MAX_WAY) };

    for (const form of screen.forms) {
      const key = this.#formKey(form, route);
      const isTouched = [...form.fields, ...form.submits].some(({ name }) => mentions(name));
      const name = form.submits[0]?.name ?? form.fields[0]?.name ?? "";
      const isAccount = isAccountForm(form);
      const rank = isAccount ? RANKS.accountForm : RANKS.form;
      if (isAccount) {
        this.accountRoutes.add(route);
      }
      if (this.#isNew(key, `${route} ${form.shape} ${form.fields.length}`)) {
        this.#tasks.push(
          ...firstVariants(form).map((variant) => ({
            ...common,
            key,
            name,
            rank,
            isTouched,
            variant,
            isAccountForm: isAccount,
          })),
        );
      }
    }
    for (const control of screen.controls.filter((one) => !this.#leadsToKnownPage(one))) {
      const key = this.#controlKey(control, route);
      const shape = `${route} ${control.shape}`;
      const isTouched =
        mentions(control.name) || control.places.slice(0, 3).some(({ file }) => files.includes(file));
      if (this.#isNew(key, shape)) {
        const isAlike = (this.#alike.get(shape) ?? 0) > FIRST_ALIKE;
        const rank = isAlike ? RANKS.alike : control.href ? RANKS.link : RANKS.control;
        this.#tasks.push({ ...common, key, name: control.name, rank, isTouched });
      }
    }
    return this.#known.size > before;
  }

  /**
   * A wizard or a quiz shows the same button at every step. So what a step enabled is used next, as is the
   * button that brought something new, or the one that took its place.
   */
  pressOn(used: Control | Form, before: Observation, after: Observation, isNew: boolean, way: Step[]): void {
    const { route, screen } = after;
    const buttons = screen.controls.filter(({ role, isFraming }) => role === "button" && !isFraming);
    const isStillThere = "name" in used && buttons.find(({ name }) => name === used.name);
    const isFresh = ({ name }: Control) => before.screen.controls.every((other) => other.name !== name);
    // Opening a menu brings something new too, and leaves the rest in place.
    const hasLeft = ({ name }: { name: string }) => namesIn(screen).every((other) => other.name !== name);
    const hasMovedOn =
      screen.heading !== before.screen.heading || (isNew && namesIn(before.screen).some(hasLeft));
    const next =
      buttons.find(({ name }) => before.screen.disabled.includes(name)) ??
      (isStillThere
        ? hasMovedOn && isStillThere
        : !isNew &&
          buttons.find(
            (button) => button.shape === used.shape && this.#isUnknown(button, route) && isFresh(button),
          ));
    const count = this.#onward.get(route) ?? 0;
    if (next && route === before.route && count < MAX_ONWARD && way.length <= MAX_WAY) {
      const key = this.#controlKey(next, route);
      this.#onward.set(route, count + 1);
      this.#tasks = this.#tasks.filter((task) => task.key !== key || task.last);
      this.#tasks.unshift({
        key,
        name: next.name,
        route,
        ways: [way],
        rank: RANKS.accountForm,
        isTouched: true,
      });
    }
  }

  locate(
    { key }: Task,
    { screen, route }: Pick<Observation, "screen" | "route">,
  ): Control | Form | undefined {
    return key.startsWith("form")
      ? screen.forms.find((form) => this.#formKey(form, route) === key)
      : screen.controls.find((control) => this.#controlKey(control, route) === key);
  }

  /** What the change touched comes first, and what is at hand before what needs a page load. */
  take(here: Observation | undefined, isAllowed: (task: Task) => boolean): Task | undefined {
    const atHand = new Set([
      ...(here?.screen.forms ?? []).map((form) => this.#formKey(form, here?.route ?? "")),
      ...(here?.screen.controls ?? []).map((control) => this.#controlKey(control, here?.route ?? "")),
    ]);
    const cost = (task: Task) =>
      (task.last ? LATENESS[task.last] * 1000 : 0) +
      (this.isTouched(task) ? 0 : 100) +
      (task.rank === RANKS.alike ? 50 : 0) +
      (atHand.has(task.key) ? 0 : task.route === here?.route ? 10 : 20) +
      task.rank;
    const [task] = this.#tasks.filter(isAllowed).sort((a, b) => cost(a) - cost(b));
    this.#tasks = this.#tasks.filter((other) => other !== task);
    return task;
  }

  isTouched({ isTouched, route }: Task): boolean {
    return isTouched || this.#touchedRoutes.has(route);
  }

  #isUnknown(control: Control, route: string): boolean {
    return !this.#known.has(this.#controlKey(control, route));
  }

  #isCopy({ heading, forms, controls }: Observation["screen"], route: string): boolean {
    const look = JSON.stringify([heading, forms, controls.map(({ name, places }) => [name, places[0]])]);
    const first = this.#firstRoutes.get(look) ?? route;
    this.#firstRoutes.set(look, first);
    return first !== route && forms.some(isAccountForm);
  }

  #isNew(key: string, shape: string): boolean {
    const count = this.#alike.get(shape) ?? 0;
    if (this.#known.has(key) || count >= MAX_ALIKE) {
      return false;
    }
    this.#known.add(key);
    this.#alike.set(shape, count + 1);
    return true;
  }

  /** Every route without a parameter is opened anyway. */
  #leadsToKnownPage({ href }: Control): boolean {
    const route = href && !href.includes("?") && !/#(?!\/)/.test(href) && routeOf(href, this.#routes);
    return !!route && this.#routes.has(route) && !hasParameter(route);
  }

  #formKey({ fields, submits, isFraming }: Form, route: string): string {
    const names = [submits[0], fields[0]].map((part) => general(part?.name ?? ""));
    return `form ${isFraming ? "" : route} ${names} ${fields.length}`;
  }

  #controlKey({ role, name, href, isFraming, shape }: Control, route: string): string {
    const target = href && routeOf(href, this.#routes);
    const isRecord = target && hasParameter(target);
    // The records that were typed in last differ from the seeded ones, and from those with every field filled.
    const identity = isRecord ? `${target} ${name.match(/sample\d+/)?.[0] ?? general(name)}` : general(name);
    return `${isFraming ? "" : route} ${role} ${identity} ${name.startsWith("unnamed") ? shape : shape.length}`;
  }
}
