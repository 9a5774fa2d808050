const SEPARATOR = "--";

export const STAGE_PREFIX = "stage-";

/** The version that shows a run's work in progress. Knowing the project's address is not enough to guess it. */
export function stageVersion(runId: string): string {
  return STAGE_PREFIX + runId.slice(-12);
}

/** Gives every project, and every version of it, an origin of its own: `<name>[--<version>].<base host>`. */
export class PreviewAddresses {
  readonly #base: URL;

  constructor(baseUrl: string) {
    this.#base = new URL(baseUrl);
  }

  get baseUrl(): string {
    return this.#base.href;
  }

  url(name: string, version?: string): string {
    const label = version ? `${name}${SEPARATOR}${version}` : name;
    return `${this.#base.protocol}//${label}.${this.#base.host}/`;
  }

  commitUrl(name: string, commit: string): string {
    return this.url(name, commit.slice(0, 12));
  }

  /** A Content-Security-Policy source that covers every preview. */
  get wildcard(): string {
    return `${this.#base.protocol}//*.${this.#base.host}`;
  }

  parse(hostname: string): { name: string; version?: string } | undefined {
    const [label = "", ...domain] = hostname.split(".");
    if (domain.join(".") !== this.#base.hostname) {
      return undefined;
    }
    const [name = "", ...version] = label.split(SEPARATOR);
    return { name, version: version.join(SEPARATOR) || undefined };
  }
}
