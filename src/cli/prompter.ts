import { spawnSync } from "node:child_process";
import { createInterface, type Interface } from "node:readline";
import type { Answer, Pending } from "../api/client.ts";
import { printable } from "./progress.ts";

function describe(pending: Pending): string {
  if (pending.kind === "approval") {
    const what = pending.diff ?? pending.command ?? pending.url ?? JSON.stringify(pending.input, null, 2);
    return `${what}\nAllow ${pending.tool}${pending.path ? ` on ${pending.path}` : ""}? [Y/n${pending.scope ? `, or a for every use of ${pending.scope}` : ""}] `;
  }
  const choices = (pending.choices ?? []).map((choice, index) => `  ${index + 1}. ${choice}\n`);
  return `${pending.question}\n${choices.join("")}> `;
}

function answerFrom(pending: Pending, line: string | undefined): Answer {
  const { id } = pending;
  if (pending.kind === "approval") {
    const approve = line !== undefined && /^(y|yes|a)?$/i.test(line);
    return {
      id,
      approve,
      approveAll: line === "a",
      text: approve || /^no?$/i.test(line ?? "n") ? undefined : line,
    };
  }
  if (pending.secret) {
    return { id, text: line };
  }
  const chosen = /^\d+$/.test(line ?? "") ? pending.choices?.[Number(line) - 1] : undefined;
  return { id, text: chosen ?? (line || "No preference. Pick a sensible default and say which.") };
}

/** Hides a secret as it is typed. `stty` keeps line editing and Ctrl-C, which raw mode would not. */
async function withoutEcho<Line>(reading: Promise<Line>, pending: Pending): Promise<Line> {
  if (pending.kind !== "question" || !pending.secret || !process.stdin.isTTY) {
    return reading;
  }
  spawnSync("stty", ["-echo"], { stdio: "inherit" });
  try {
    return await reading;
  } finally {
    spawnSync("stty", ["echo"], { stdio: "inherit" });
  }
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
    const line = await withoutEcho(this.#nextLine, pending);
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
