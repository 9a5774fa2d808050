import { type EventBody, hasEnded } from "../../api/events.ts";
import type { RunStatus } from "../../api/runs.ts";
import { type AnnounceServices, announce } from "./announce.ts";
import { type Entry, type EventLog, statusEvent } from "./event-log.ts";
import { LeaseLost } from "./lease.ts";
import type { RunProgress, RunRecord } from "./records.ts";
import { type Redact, redactDeep } from "./redaction.ts";

export type JournalServices = AnnounceServices & { events: EventLog };

const TEXT_FLUSH_MS = 80;
const LONGEST_HELD_WORD = 2000;

/** The one writer of a run's state and events. It keeps their order and takes secrets out of them. */
export class Journal {
  readonly record: RunRecord;
  readonly redact: Redact;
  /** Set once a write shows that another node has claimed the run. */
  isLost = false;
  /** Whether the store holds `record` as it is here, once the writes so far are through. */
  isStored = true;
  readonly #services: JournalServices;
  readonly #onFailure: (error: unknown) => void;
  #writes = Promise.resolve();
  #lastId: number | undefined;
  #unsentText = "";
  #textTimer: NodeJS.Timeout | undefined;

  constructor(
    record: RunRecord,
    services: JournalServices,
    redact: Redact,
    onFailure: (error: unknown) => void,
  ) {
    this.record = structuredClone(record);
    this.#services = services;
    this.redact = redact;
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
    return this.#write(statusEvent(status, { ...this.record.progress, ...change }), change, status);
  }

  /** Waits for the writes so far, and then says whether the run is still this node's. */
  async isHeld(): Promise<boolean> {
    await this.#write(undefined);
    return !this.isLost;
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
    this.record.progress = { ...this.record.progress, ...redactDeep(change, this.redact) };
    const state = change && { status, progress: this.record.progress };
    const safeEvent = redactDeep(event, this.redact);
    this.#writes = this.#writes.then(() => this.#store(safeEvent, state));
    return this.#writes;
  }

  async #store(body: EventBody | undefined, state: Entry["state"]): Promise<void> {
    const { events } = this.#services;
    try {
      this.#lastId = (this.#lastId ?? (await events.lastId(this.record.id))) + (body ? 1 : 0);
      await events.append(this.record, { event: body && { id: this.#lastId, body }, state });
      this.isStored ||= state !== undefined;
    } catch (error) {
      this.isLost ||= error instanceof LeaseLost;
      this.isStored &&= state === undefined;
      return this.#onFailure(error);
    }
    if (body?.type === "status") {
      await announce({ ...this.record, ...state }, this.#services).catch(console.error);
    }
  }
}
