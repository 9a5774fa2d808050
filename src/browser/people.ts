import { DESKTOP, type Viewport } from "./observations.ts";
import { EMPTY_PAGE } from "./proxy.ts";
import type { Tab } from "./tab.ts";
import type { Tabs } from "./tab-supply.ts";
import type { World } from "./world.ts";

const MAX_PEOPLE = 6;
/** The size at which @supabase/ssr splits its cookie. */
const COOKIE_CHUNK = 3180;

/** Names such as `visitor` and `visitor 2` have no account. */
export const isVisitor = (name: string): boolean => /^visitor\s*\d*$/i.test(name);

/** Puts a session where supabase-js and @supabase/ssr look for one, in the browser and on the app's server. */
async function signIn(tab: Tab, session: string): Promise<void> {
  const hosts = [new URL(tab.origin).hostname, "127.0.0.1"];
  const keys = hosts.map((host) => `sb-${host.split(".")[0]}-auth-token`);
  const encoded = `base64-${Buffer.from(session).toString("base64url")}`;
  const chunks = encoded.match(new RegExp(`.{1,${COOKIE_CHUNK}}`, "g")) ?? [];
  const cookies = keys.flatMap((key) =>
    chunks.map((value, index) => ({
      name: chunks.length > 1 ? `${key}.${index}` : key,
      value,
      url: tab.origin,
    })),
  );
  if (tab.page.url() !== tab.origin + EMPTY_PAGE) {
    await tab.goto(EMPTY_PAGE);
  }
  await Promise.all([tab.call("store", keys[0] as string, session), tab.page.context().addCookies(cookies)]);
}

/** `takesTurns`: nobody's page must stay open meanwhile, so one browser serves all, cleared for each. */
type Options = { viewport?: Viewport; takesTurns?: boolean };

/** The people in a check, each with a browser of their own. */
export class People {
  readonly #tabs: Tabs;
  readonly #world: World;
  readonly #viewport: Viewport;
  readonly #takesTurns: boolean;
  readonly #byName = new Map<string, Tab>();
  #free: Tab[];

  constructor(tabs: Tabs, world: World, { viewport = DESKTOP, takesTurns = false }: Options = {}) {
    this.#tabs = tabs;
    this.#world = world;
    this.#viewport = viewport;
    this.#takesTurns = takesTurns;
    this.#free = [tabs.pair[0]];
  }

  /** Nobody has been here, and the backend holds only its seed. */
  async restart(): Promise<void> {
    await this.#sendAllAway();
    await this.#world.reset();
  }

  get tabs(): Tab[] {
    return [...this.#byName.values()];
  }

  tabOf(person: string): Tab | undefined {
    return this.#byName.get(person.toLowerCase());
  }

  async #sendAllAway(): Promise<void> {
    const used = [...this.#byName.values()];
    this.#byName.clear();
    await Promise.all(used.map((tab) => (tab.usable ? tab.clear() : tab.close())));
    this.#free = [...used.filter((tab) => tab.usable), ...this.#free];
  }

  /** A new name gets a new account, signed in. The text says why it couldn't. */
  async browserOf(person: string, role?: string): Promise<{ tab: Tab; isNew: boolean } | string> {
    const name = person.toLowerCase();
    const known = this.#byName.get(name);
    if (known && !role) {
      return { tab: known, isNew: false };
    }
    if (role && isVisitor(name)) {
      return "A visitor has no account, and so no role. Use another name.";
    }
    if (this.#takesTurns && !known) {
      await this.#sendAllAway();
    }
    if (!known && this.#byName.size >= MAX_PEOPLE) {
      return `At most ${MAX_PEOPLE} people can take part.`;
    }
    const account = isVisitor(name) ? undefined : await this.#world.account({ name: person, role });
    if (account && "problem" in account) {
      return account.problem;
    }
    const tab = known ?? this.#free.shift() ?? (await this.#tabs.another());
    this.#byName.set(name, tab);
    if (this.#viewport !== DESKTOP) {
      await tab.resize(this.#viewport);
    }
    if (account) {
      await signIn(tab, account.session);
    }
    return { tab, isNew: true };
  }
}
