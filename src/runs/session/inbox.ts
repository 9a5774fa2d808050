import { RequestError } from "../../platform/errors.ts";
import type { Journal } from "../record/journal.ts";

const MAX_MESSAGES = 50;

export function withMessage(messages: string[], text: string): string[] {
  if (messages.length >= MAX_MESSAGES) {
    throw new RequestError(
      429,
      "too_many_messages",
      `A run takes ${MAX_MESSAGES} messages. Wait for it to end, and start an edit.`,
    );
  }
  return [...messages, text];
}

export function runHasEnded(): RequestError {
  return new RequestError(409, "run_ended", "The run has ended, or is committing. Send this as a new edit.");
}

/** What the user writes while a run works. */
export class Inbox {
  /** How many the agent has been given. */
  delivered: number;
  /** Set while the run commits, when the agent can no longer be told. */
  isClosed = false;
  readonly #journal: Journal;

  constructor(journal: Journal, delivered = 0) {
    this.#journal = journal;
    this.delivered = delivered;
  }

  get hasNews(): boolean {
    return this.delivered < this.#journal.record.progress.messages.length;
  }

  add(text: string, author?: string): Promise<void> {
    if (this.isClosed) {
      throw runHasEnded();
    }
    const messages = withMessage(this.#journal.record.progress.messages, text);
    return this.#journal.emit({ type: "message", text, author: author || undefined }, { messages });
  }

  take(): string[] {
    const { messages } = this.#journal.record.progress;
    const news = messages.slice(this.delivered);
    this.delivered = messages.length;
    return news.map((text) => `The user has just written: ${text}`);
  }
}
