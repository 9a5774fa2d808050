import type { Player } from "../actor.ts";
import type { Trial } from "../agreements/agreement.ts";
import { type Finding, isFatal, type Picture, type Suspect } from "../findings.ts";
import type { Place, Screen } from "../observations.ts";

const MAX_PICTURES = 10;
/** Most pages are empty at first, so pictures of what was saved get the rest. */
const MAX_PAGE_PICTURES = 3;
const MAX_FATAL = 8;
const MAX_OF_A_KIND = 12;

export type Warning = { message: string; route: string; places?: Place[] };

/** `showsSaved`: something was just saved, so the app is seen at work. */
type Subject = { screen?: Screen; isOfPage?: boolean; showsSaved?: boolean };

/** A crash's words say little, so it is the same crash only on the same page. */
export function faultKey({ kind, signature, route }: Pick<Finding, "kind" | "signature" | "route">): string {
  return kind === "crash" ? `${signature} on ${route}` : signature;
}

/** All that an exploration noticed. */
export class Notes {
  readonly #suspects = new Map<string, Suspect>();
  readonly #warnings = new Map<string, Warning>();
  readonly #pictures: (Picture & { showsSaved: boolean })[] = [];
  readonly #sights = new Set<string>();
  readonly #known: ReadonlySet<string>;
  readonly #onSuspect: (suspect: Suspect) => unknown;
  #pagePictures = 0;

  /** `known` has the keys of the faults that head has. They need no proof, and use up no budget. */
  constructor(known: Iterable<string>, onSuspect: (suspect: Suspect) => unknown) {
    this.#known = new Set(known);
    this.#onSuspect = onSuspect;
  }

  get suspects(): Suspect[] {
    return [...this.#suspects.values()];
  }

  get warnings(): Warning[] {
    return [...this.#warnings.values()];
  }

  get pictures(): Picture[] {
    return this.#pictures
      .toSorted((a, b) => Number(b.showsSaved) - Number(a.showsSaved))
      .map(({ caption, image }) => ({ caption, image }));
  }

  /** With this many pages down, going on would tell the agent nothing that it can use. */
  get hasEnough(): boolean {
    return this.suspects.filter(({ finding }) => isFatal(finding)).length >= MAX_FATAL;
  }

  /** One that needs rows is better proved from a later look, which has more. Those often come to nothing, and mustn't crowd out others. */
  wants(finding: Finding, needs?: Trial["needs"]): boolean {
    const alike = this.suspects.filter(
      (other) => other.finding.kind === finding.kind && other.trial?.needs === needs,
    );
    const isNew = !this.#suspects.has(finding.signature);
    return !this.#known.has(faultKey(finding)) && (isNew ? alike.length < MAX_OF_A_KIND : needs === "rows");
  }

  async suspect(suspect: Suspect): Promise<void> {
    this.#suspects.set(suspect.finding.signature, suspect);
    await this.#onSuspect(suspect);
  }

  warn(warning: Warning, key = `${warning.route} ${warning.message}`): void {
    this.#warnings.set(key, warning);
  }

  async photograph(
    player: Player,
    caption: string,
    { screen, isOfPage = false, showsSaved = false }: Subject = {},
  ): Promise<void> {
    // A caret or a focus ring makes two pictures of one sight differ, so the words decide.
    const sight = screen?.text.length ? JSON.stringify([screen.address, screen.text]) : caption;
    const hasRoom =
      this.#pictures.length < MAX_PICTURES && (!isOfPage || this.#pagePictures < MAX_PAGE_PICTURES);
    if (!hasRoom || this.#sights.has(sight) || this.#pictures.some((other) => other.caption === caption)) {
      return;
    }
    this.#sights.add(sight);
    this.#pagePictures += isOfPage ? 1 : 0;
    const image = await player.screenshot();
    if (image && this.#pictures.every((other) => Buffer.compare(other.image, image) !== 0)) {
      this.#pictures.push({ caption, image, showsSaved });
    }
  }
}
