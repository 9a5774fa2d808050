import type { Member, MemberRequest } from "./members.ts";
import { route, type Transport } from "./transport.ts";

/** Who else works on one project, and what agents must leave alone. */
export class PeopleClient {
  readonly #http: Transport;
  readonly #base: string;

  constructor(http: Transport, projectId: string) {
    this.#http = http;
    this.#base = route`/v1/projects/${projectId}`;
  }

  async members(): Promise<Member[]> {
    return (await this.#http.json<{ members: Member[] }>("GET", `${this.#base}/members`)).members;
  }

  invite(request: MemberRequest): Promise<Member> {
    return this.#http.json("POST", `${this.#base}/members`, { json: request });
  }

  async remove(memberId: string): Promise<void> {
    await this.#http.send("DELETE", this.#base + route`/members/${memberId}`);
  }

  /** A member's own key, for git and the API. It replaces the one before. */
  async newKey(): Promise<string> {
    return (await this.#http.json<{ key: string }>("POST", `${this.#base}/members/me/key`)).key;
  }

  async locks(): Promise<string[]> {
    return (await this.#http.json<{ paths: string[] }>("GET", `${this.#base}/locks`)).paths;
  }

  async setLocks(paths: string[]): Promise<string[]> {
    return (await this.#http.json<{ paths: string[] }>("PUT", `${this.#base}/locks`, { json: { paths } }))
      .paths;
  }
}
