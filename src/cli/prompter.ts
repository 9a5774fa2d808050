import { createInterface, type Interface } from "node:readline";
import type { Answer, Pending } from "../api/client.ts";
import { printable } from "./progress.ts";

function describe(pending: Pending): string {
  if (pending.kind === "approval") {
    const what = pending.diff ?? pending.command ?? JSON.stringify(pending.input, null, 2);
    return `${what}\nAllow ${pending.tool}${pending.path ? ` on ${pending.path}` : ""}? [Y/n] `;
  }
  const choices = (pending.choices ?? []).map((choice, index) => `  ${index + 1}. ${choice}\n`);
  return `${pending.question}\n${choices.join("")}> `;
}

function answerFrom(pending: Pending, line: string | undefined): Answer {
  const { id } = pending;
  if (pending.kind === "approval") {
    const approve = line !== undefined && /^(y|yes)?$/i.test(line);
    return { id, approve, text: approve || /^no?$/i.test(line ?? "n") ? undefined : line };
  }
  const chosen = /^\d+$/.test(line ?? "") ? pending.choices?.[Number(line) - 1] : undefined;
  return { id, text: chosen ?? (line || "No preference. Pick a sensible default and say which.") };
}

/** Reads answers from standard input, typed or piped. At its end, approvals are rejected. */
export class Prompter {
  #input: { reader: Interface; lines: AsyncIterator<string> } | undefined;
  #nextLine: Promise<IteratorResult<string>> | undefined;
  #current: Pending | undefined;

  /** Gives nothing if a later request has taken this one's place. */
  async ask(pending: Pending): Promise<Answer | undefined> {
    this.#current = pending;
    process.stderr.write(`\n${printable(describe(pending))}`);
    if (!this.#input) {
      const reader = createInterface({ input: process.stdin, terminal: false });
      this.#input = { reader, lines: reader[Symbol.asyncIterator]() };
    }
    this.#nextLine ??= this.#input.lines.next();
    const line = await this.#nextLine;
    if (this.#current !== pending) {
      return undefined;
    }
    this.#nextLine = undefined;
    return answerFrom(pending, line.done ? undefined : line.value.trim());
  }

  close(): void {
    this.#current = undefined;
    this.#input?.reader.close();
  }
}
