import { spawnSync } from "node:child_process";
import { createInterface, type Interface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Pending } from "../api/client.ts";
import { printable } from "./progress.ts";

// Long enough to read, and drop, what was typed before the first prompt.
const DRAIN_MS = 100;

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
function setEcho(isOn: boolean): void {
  if (process.stdin.isTTY) {
    spawnSync("stty", [isOn ? "echo" : "-echo"], { stdio: "inherit" });
  }
}

/** Reads answers from standard input, typed or piped. At its end, approvals are rejected. */
export class Prompter {
  #reader: Interface | undefined;
  readonly #pipedLines: string[] = [];
  #hasEnded = false;
  #waiting: PromiseWithResolvers<string | undefined> | undefined;

  /** Never resolves if a later request takes this one's place. */
  async ask(pending: Pending): Promise<Answer> {
    if (!this.#reader) {
      await this.#listen();
    }
    process.stderr.write(`\n${printable(describe(pending))}`);
    this.#waiting = Promise.withResolvers();
    const { promise } = this.#waiting;
    if (this.#pipedLines.length > 0 || this.#hasEnded) {
      this.#give(this.#pipedLines.shift());
    }
    const isSecret = pending.kind === "question" && pending.secret !== undefined;
    setEcho(!isSecret);
    const line = await promise;
    setEcho(true);
    return answerFrom(pending, line);
  }

  close(): void {
    this.#waiting = undefined;
    if (this.#reader) {
      this.#reader.close();
      setEcho(true);
    }
  }

  /** Not done earlier, so that a run which asks nothing leaves standard input alone. */
  async #listen(): Promise<void> {
    this.#reader = createInterface({ input: process.stdin, terminal: false });
    this.#reader.on("line", (line) => {
      // What is typed while nothing is asked is dropped: a stray Enter must approve nothing.
      if (!this.#give(line.trim()) && !process.stdin.isTTY && line.trim() !== "") {
        this.#pipedLines.push(line.trim());
      }
    });
    this.#reader.on("close", () => {
      this.#hasEnded = true;
      this.#give(undefined);
    });
    await sleep(DRAIN_MS);
  }

  #give(line: string | undefined): boolean {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    waiting?.resolve(line);
    return waiting !== undefined;
  }
}
