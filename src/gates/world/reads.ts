// What a page has asked its backend for.
import { ROW_LIMIT } from "../../api/journeys.ts";
import { marksIn } from "../../browser/agreements/agreement.ts";

export const NOT_A_FILTER = ["select", "columns", "order", "limit", "offset", "on_conflict"];
const MAX_REPLIES = 30;

/** Only the API's own limit bounds the reply. */
export function isUnbounded({ searchParams }: URL, headers: Headers): boolean {
  return Number(searchParams.get("limit") ?? Infinity) > ROW_LIMIT && !headers.has("range");
}

/**
 * It asks for all of a table, or all of it that is the user's, so the rows grow for as long as the app is used.
 * Leaving some out doesn't change that, and whoever names a limit above the API's expects that many.
 */
export function asksForAll({ searchParams }: URL, userId?: string): boolean {
  const isEndless = ([name, value]: [string, string]) =>
    NOT_A_FILTER.includes(name) || value === `eq.${userId}` || /^(is\.null$|neq\.|not\.)/.test(value);
  return searchParams.has("limit") || [...searchParams].every(isEndless);
}

export class Reads {
  /** The latest that tables gave. */
  #replies: { table: string; text: string }[] = [];
  /** By query, since the page was loaded. */
  readonly #asked = new Map<string, { target: string; isSinceWrite: boolean }>();
  readonly #marks = new Set<string>();

  note(query: string, target: string): void {
    this.#asked.set(query, { target, isSinceWrite: true });
  }

  noteReply(table: string, text: string): void {
    this.#replies = [...this.#replies.slice(-MAX_REPLIES), { table, text }];
  }

  noteDelivery(text: string): void {
    for (const mark of marksIn(text)) {
      this.#marks.add(mark);
    }
  }

  get delivered(): string[] {
    return [...this.#marks];
  }

  noteWrite(): void {
    for (const read of this.#asked.values()) {
      read.isSinceWrite = false;
    }
  }

  noteLoad(): void {
    this.#asked.clear();
    this.#marks.clear();
  }

  get notReadAgain(): string[] {
    return [
      ...new Set(
        [...this.#asked.values()].flatMap(({ target, isSinceWrite }) => (isSinceWrite ? [] : target)),
      ),
    ];
  }

  tableThatGave(value: string): string | undefined {
    return this.#replies.findLast(({ text }) => text.includes(JSON.stringify(value)))?.table;
  }
}
