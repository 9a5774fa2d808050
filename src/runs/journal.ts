import { type EventBody, hasEnded } from "../api/events.ts";
import type { RunStatus } from "../api/runs.ts";
import type { EventLog } from "./event-log.ts";
import type { RunProgress, RunRecord } from "./records.ts";
import { type Redact, redactDeep } from "./redaction.ts";

const TEXT_FLUSH_MS = 80;
const LONGEST_HELD_WORD = 2000;

/** The one writer of a run's state and events. It keeps their order and takes secrets out of them. */
export class Journal {
  readonly record: RunRecord;
  readonly #log: EventLog;
  readonly #redact: Redact;
  readonly #onFailure: (error: unknown) => void;
  #writes = Promise.resolve();
  #unsentText = "";
  #textTimer: NodeJS.Timeout | undefined;

  constructor(record: RunRecord, log: EventLog, redact: Redact, onFailure: (error: unknown) => void) {
    this.record = structuredClone(record);
    this.#log = log;
    this.#redact = redact;
    this.#onFailure = onFailure;
  }

  /** Gathers streamed text into a few events a second. */
  say(text: string): void {
    this.#unsentText += text;
    this.#textTimer ??= setTimeout(() => this.#flushWholeWords(), TEXT_FLUSH_MS);
  }

  emit(event: EventBody, change?: Partial<RunProgress>): Promise<void> {
    this.#flushText();
    return this.#write(event, change);
  }

  update(change: Partial<RunProgress>): Promise<void> {
    this.#flushText();
    return this.#write(undefined, change);
  }

  setStatus(status: RunStatus, change: Partial<RunProgress> = {}): Promise<void> {
    this.#flushText();
    const { reason, message, turns, usage } = { ...this.record.progress, ...change };
    return this.#write({ type: "status", status, reason, message, turns, usage }, change, status);
  }

  // A key that is split over two events would be recognised in neither, so the last word waits.
  #flushWholeWords(): void {
    const text = this.#unsentText;
    const lastWord = /[\w.+/=-]*$/.exec(text.slice(-LONGEST_HELD_WORD))?.[0] ?? "";
    this.#unsentText = text.slice(0, text.length - lastWord.length);
    this.#flushText();
    this.#unsentText = lastWord;
  }

  #flushText(): void {
    clearTimeout(this.#textTimer);
    this.#textTimer = undefined;
    if (this.#unsentText !== "") {
      void this.#write({ type: "text", text: this.#unsentText });
      this.#unsentText = "";
    }
  }

  #write(
    event: EventBody | undefined,
    change?: Partial<RunProgress>,
    status = this.record.status,
  ): Promise<void> {
    if (hasEnded(this.record.status)) {
      return this.#writes;
    }
    this.record.status = status;
    this.record.progress = { ...this.record.progress, ...redactDeep(change, this.#redact) };
    const state = change && { status, progress: this.record.progress };
    const safeEvent = redactDeep(event, this.#redact);
    this.#writes = this.#writes
      .then(() => this.#log.append(this.record.id, safeEvent, state))
      .catch(this.#onFailure);
    return this.#writes;
  }
}
