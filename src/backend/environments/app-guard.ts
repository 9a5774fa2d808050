import type { AppLimits, AppUse } from "../../api/backend.ts";
import type { Guard, Rate } from "../api/guard.ts";
import type { Actor } from "../api/session.ts";
import type { AppDatabase } from "../sql/database.ts";
import { type Environment, labelOf } from "./environments.ts";
import type { Rates } from "./rates.ts";
import { measure, type Usage } from "./usage.ts";

const OWNER_MS = 60_000;
const MEASURE_EVERY_MS = 5000;
const SAVE_EVERY_MS = 60_000;
const WORTH_SAVING_BYTES = 2 ** 20;
const [MINUTE, HOUR] = [60, 3600];

/** For each rate, its window in seconds, and its limit or the name of it. Bytes are counted in `unit`s. */
const RATES: Record<Rate, { seconds: number; limit: keyof AppLimits | number; unit?: number }> = {
  wrongPasswordsOfAddress: { seconds: 5 * MINUTE, limit: "wrongPasswordsPerAddress" },
  wrongPasswordsOfCaller: { seconds: 5 * MINUTE, limit: "wrongPasswordsPerCaller" },
  wrongCodesOfAddress: { seconds: 15 * MINUTE, limit: 10 },
  wrongCodesOfCaller: { seconds: 5 * MINUTE, limit: "wrongPasswordsPerCaller" },
  signUpsOfCaller: { seconds: 5 * MINUTE, limit: "signUpsPerCaller" },
  guestsOfCaller: { seconds: HOUR, limit: "signUpsPerCaller" },
  mailsToAddress: { seconds: MINUTE, limit: "mailsPerAddress" },
  mailsOfCaller: { seconds: 5 * MINUTE, limit: "mailsPerCaller" },
  mails: { seconds: HOUR, limit: "mailsPerHour" },
  bytesOfCaller: { seconds: HOUR, limit: "strangerBytesPerHour", unit: 256 },
};

type Parts = { database: AppDatabase; defaults: AppLimits; rates: Rates; usage: Usage };
type Measured = { use: AppUse; account: Awaited<ReturnType<Usage["ofAccount"]>>; at: number };

const megabytes = (bytes: number) => `${Math.round(bytes / 2 ** 20).toLocaleString("en")} MiB`;

/** Holds one environment to its limits. Sizes are measured every few seconds, and requests are added in between. */
export class AppGuard implements Guard {
  /** Whoever hands out the API keeps this current. */
  environment: Environment;
  readonly #parts: Parts;
  #measured: Measured | undefined;
  #measuring: Promise<Measured> | undefined;
  #saved = { bytes: 0, at: 0 };

  constructor(environment: Environment, parts: Parts) {
    this.environment = environment;
    this.#parts = parts;
  }

  timeoutOf(actor: Actor): number {
    const isVisitor = typeof actor !== "string" && actor.role === "anon";
    return actor === "owner"
      ? OWNER_MS
      : this.#limit(isVisitor ? "visitorStatementSeconds" : "userStatementSeconds") * 1000;
  }

  async take(rate: Rate, who: string | undefined, amount = 1): Promise<boolean> {
    const { seconds, unit = 1 } = RATES[rate];
    const count =
      who === undefined
        ? 0
        : await this.#parts.rates.add(this.#keyOf(rate, who), seconds, Math.ceil(amount / unit));
    return count * unit <= this.#most(rate);
  }

  async isSpent(rate: Rate, who: string | undefined): Promise<boolean> {
    return (
      who !== undefined &&
      (await this.#parts.rates.count(this.#keyOf(rate, who), RATES[rate].seconds)) >= this.#most(rate)
    );
  }

  async claimRoom(kind: "rows" | "files", bytes: number): Promise<string | undefined> {
    const name = kind === "rows" ? "rowBytes" : "fileBytes";
    let measured = this.#measured ?? (await this.measure());
    // What was deleted since, or a limit that was raised, must count before anyone is refused.
    if (this.#whyFull(measured, name, bytes) && Date.now() - measured.at > 1000) {
      measured = await this.measure();
    }
    const whyFull = this.#whyFull(measured, name, bytes);
    measured.use[name] += whyFull ? 0 : bytes;
    return whyFull;
  }

  wrote(): void {
    if (Date.now() - (this.#measured?.at ?? 0) > MEASURE_EVERY_MS) {
      // The next write tries again.
      this.measure().catch(() => {});
    }
  }

  measure(): Promise<Measured> {
    this.#measuring ??= this.#measure().finally(() => {
      this.#measuring = undefined;
    });
    return this.#measuring;
  }

  async #measure(): Promise<Measured> {
    const { database, usage } = this.#parts;
    const use = await measure(database);
    const [bytes, at] = [use.rowBytes + use.fileBytes, Date.now()];
    if (Math.abs(bytes - this.#saved.bytes) > WORTH_SAVING_BYTES || at - this.#saved.at > SAVE_EVERY_MS) {
      await usage.save(this.environment, use);
      this.#saved = { bytes, at };
    }
    this.#measured = { use, account: await usage.ofAccount(this.environment), at };
    return this.#measured;
  }

  #whyFull({ use, account }: Measured, name: keyof AppUse, bytes: number): string | undefined {
    if (use[name] + bytes > this.#limit(name)) {
      const what = name === "rowBytes" ? "rows" : "files";
      return `The app has used its ${megabytes(this.#limit(name))} for ${what}. Its owner can delete some, or raise the limit under Database > Limits.`;
    }
    return account && account.others + use.rowBytes + use.fileBytes + bytes > account.limit
      ? `The app's account has used its ${megabytes(account.limit)} for rows and files. Its owner can delete some, or ask the operator for more.`
      : undefined;
  }

  #keyOf(rate: Rate, who: string): string {
    return `${labelOf(this.environment)} ${rate} ${who}`;
  }

  /** The preview's mail goes nowhere, and its owner tries the same address again and again. */
  #most(rate: Rate): number {
    const { limit } = RATES[rate];
    const isMailKept = this.environment.kind === "preview" && (rate === "mails" || rate === "mailsToAddress");
    return isMailKept ? Infinity : typeof limit === "number" ? limit : this.#limit(limit);
  }

  #limit(name: keyof AppLimits): number {
    return this.environment.limits[name] ?? this.#parts.defaults[name];
  }
}
