import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { RequestError } from "../platform/errors.ts";
import type { Tree } from "../projects/tree.ts";
import { isSource } from "../rls/app/queries.ts";
import {
  type AppDescription,
  type Finding,
  type ReplayReport,
  type SqlCheckInput,
  type SqlCheckResult,
  type SqlFile,
  type SqlGate,
  SqlGateError,
} from "../rls/index.ts";
import { scriptsAmong } from "../rls/input.ts";

import { CheckQueue, type Lane } from "./check-queue.ts";

const STATUS = { invalid_input: 400, too_large: 413, busy: 429, unavailable: 503 } as const;
const MAX_LISTED_FINDINGS = 20;

export function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

export function describeFindings(findings: Finding[]): string {
  const lines = findings.map(
    ({ code, object, message, fix, likelyIntended, fixTried }) =>
      `- ${code} in ${object}: ${message} ${likelyIntended ? "If that is meant, add to the SQL" : fixTried || code === "broken" ? "Fix" : "Advice"}: ${fix.replaceAll("\n", "\n  ")}`,
  );
  const more = lines.length - MAX_LISTED_FINDINGS;
  return [...lines.slice(0, MAX_LISTED_FINDINGS), ...(more > 0 ? [`- and ${more} more`] : [])].join("\n");
}

function asRequestError(error: unknown): never {
  throw error instanceof SqlGateError
    ? new RequestError(STATUS[error.code], error.code, error.message)
    : error;
}

/** The RLS gate as the service uses it: with the service's errors, and with no question asked twice. */
export class Checks {
  readonly #gate: SqlGate;
  readonly #account: string;
  #queue = new CheckQueue();
  #results = new LRUCache<string, SqlCheckResult>({
    maxSize: 8 * 2 ** 20,
    sizeCalculation: (result) => JSON.stringify(result).length,
  });

  #descriptions = new LRUCache<string, AppDescription>({ max: 16 });

  constructor(gate: SqlGate, account = "") {
    this.#gate = gate;
    this.#account = account;
  }

  /** The same checks, waiting their turn as this account. The administrator has none. */
  of(accountId: string | null | undefined): Checks {
    const checks = new Checks(this.#gate, accountId ?? "");
    checks.#queue = this.#queue;
    checks.#results = this.#results;
    checks.#descriptions = this.#descriptions;
    return checks;
  }

  /** Whatever fails here fails again, and is reported, in the check that follows. */
  warm(): void {
    this.#gate.warm().catch(() => {});
  }

  /** For a caller's own SQL, which belongs to no project. */
  verdict(input: SqlCheckInput, signal?: AbortSignal): Promise<SqlCheckResult> {
    return this.#inTurn("direct", signal, () => this.#gate.check(input, { signal }));
  }

  async migration(
    history: SqlFile[],
    change: Omit<SqlCheckInput, "history">,
    signal?: AbortSignal,
  ): Promise<SqlCheckResult> {
    const input = { ...change, history: history.map(({ sql }) => sql) };
    const result = await this.#remembered(input, signal, () =>
      this.#gate.check(input, { signal, types: true }),
    );
    const named = (object: string) =>
      object.replace(/^history\[(\d+)\]/, (all, index) => history[index]?.name ?? all);
    return {
      ...result,
      findings: result.findings.map((finding) => ({
        ...finding,
        object: named(finding.object),
        ...(finding.file && { file: named(finding.file) }),
      })),
    };
  }

  /** With the app's files, they help to tell what is staff's to set, and a fix is offered only if their queries still work. */
  async endState(history: SqlFile[], signal?: AbortSignal, app?: Tree): Promise<SqlCheckResult> {
    if (history.length === 0) {
      return { verdict: "accept", findings: [], openings: {}, grid: [], tables: [] };
    }
    const paths = [...(app?.files.keys() ?? [])].filter(isSource);
    const code = scriptsAmong(paths.map((name) => ({ name, text: app?.text(name) ?? "" })));
    return this.#remembered([history, code], signal, () =>
      this.#gate.checkFiles(history, { signal, types: true, code }),
    );
  }

  /** For a page that is opened after each edit. Code changes far more often than the schema, so it is read only where that has a fault. */
  async overview(history: SqlFile[], app: Tree, signal?: AbortSignal): Promise<SqlCheckResult> {
    const result = await this.endState(history, signal);
    const hasFault = result.findings.some(
      ({ severity, likelyIntended }) => severity !== "warning" && !likelyIntended,
    );
    return hasFault ? this.endState(history, signal, app) : result;
  }

  /** The app's roles, and rows to try it with. */
  async describe(history: SqlFile[], signal?: AbortSignal): Promise<AppDescription> {
    const key = hashOf(history);
    const description =
      this.#descriptions.get(key) ??
      (await this.#inTurn("project", signal, () => this.#gate.describe(history, { signal })));
    this.#descriptions.set(key, description);
    return description;
  }

  types(history: SqlFile[]): Promise<string> {
    return this.#inTurn("project", undefined, () => this.#gate.types(history.map(({ sql }) => sql)));
  }

  /** Applies a history without judging it. */
  replay(history: SqlFile[]): Promise<ReplayReport & { types?: string }> {
    return this.#inTurn("project", undefined, () => this.#gate.replay(history, { types: true }));
  }

  #inTurn<Result>(lane: Lane, signal: AbortSignal | undefined, ask: () => Promise<Result>): Promise<Result> {
    return this.#queue.run(this.#account, lane, signal, ask).catch(asRequestError);
  }

  async #remembered(
    question: unknown,
    signal: AbortSignal | undefined,
    ask: () => Promise<SqlCheckResult>,
  ): Promise<SqlCheckResult> {
    const key = hashOf(question);
    const result = this.#results.get(key) ?? (await this.#inTurn("project", signal, ask));
    // A check that ran out of time may not the next time.
    if (result.tables && !result.unfinished) {
      this.#results.set(key, result);
    }
    return result;
  }
}
