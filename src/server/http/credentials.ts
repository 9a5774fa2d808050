import { createHmac } from "node:crypto";

/** The token of a Bearer header, or the password of a Basic one, which is how git sends it. */
export function presentedToken(authorization: string | undefined): string | undefined {
  const [, scheme = "", value = ""] = /^(\w+) +(.+)$/.exec(authorization ?? "") ?? [];
  if (scheme.toLowerCase() === "basic") {
    const pair = Buffer.from(value, "base64").toString();
    return pair.slice(pair.indexOf(":") + 1);
  }
  return scheme.toLowerCase() === "bearer" ? value : undefined;
}

/** The API token and the values derived from it. None of them is stored, so a restart keeps them valid. */
export class Credentials {
  readonly apiToken: string;
  readonly #serviceKey: string;

  constructor(apiToken: string, serviceKey: string) {
    this.apiToken = apiToken;
    this.#serviceKey = serviceKey;
  }

  /** Changing the API token signs every browser out. */
  get sessionCookie(): string {
    return this.#derive("session");
  }

  runToken(runId: string): string {
    return this.#derive(`run:${runId}`);
  }

  #derive(purpose: string): string {
    return createHmac("sha256", this.#serviceKey).update(`${purpose}\0${this.apiToken}`).digest("base64url");
  }
}
