import type { SiteChange, SiteInfo, Trouble, Visits } from "./site.ts";
import { route, type Transport } from "./transport.ts";

/** One project's live site. */
export class SiteClient {
  readonly #http: Transport;
  readonly #base: string;

  constructor(http: Transport, projectId: string) {
    this.#http = http;
    this.#base = route`/v1/projects/${projectId}/site`;
  }

  change(change: SiteChange): Promise<SiteInfo> {
    return this.#http.json("PATCH", this.#base, { json: change });
  }

  addDomain(host: string): Promise<SiteInfo> {
    return this.#http.json("PUT", this.#base + route`/domains/${host}`);
  }

  async removeDomain(host: string): Promise<void> {
    await this.#http.send("DELETE", this.#base + route`/domains/${host}`);
  }

  /** The latest first. */
  async troubles(): Promise<Trouble[]> {
    return (await this.#http.json<{ troubles: Trouble[] }>("GET", `${this.#base}/troubles`)).troubles;
  }

  /** It comes back if it happens again. */
  async dismissTrouble(id: string): Promise<void> {
    await this.#http.send("DELETE", this.#base + route`/troubles/${id}`);
  }

  visits(days?: number): Promise<Visits> {
    return this.#http.json("GET", `${this.#base}/visits`, { query: { days } });
  }
}
