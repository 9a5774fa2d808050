import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

type Stream<Kind> = Kind & { isTTY?: boolean };

const STEP_IN_A_LOG = 25;

/** What the set-up shows and asks. It writes to standard error, since standard output may be JSON or MCP. */
export class Terminal {
  readonly #input: () => Stream<Readable>;
  readonly #output: Stream<Writable>;
  #shown = "";

  constructor(input?: Stream<Readable>, output: Stream<Writable> = process.stderr) {
    this.#input = () => input ?? process.stdin;
    this.#output = output;
  }

  get canAsk(): boolean {
    return Boolean(this.#output.isTTY && this.#input().isTTY);
  }

  say(line: string): void {
    this.#output.write(`${this.#erasing()}${line}\n`);
    this.#shown = "";
  }

  /** One line that changes on a terminal, and a few lines in a log. */
  progress(label: string, percent: number): void {
    const step = this.#output.isTTY ? 1 : STEP_IN_A_LOG;
    const line = `  ${label}: ${Math.floor(percent / step) * step}%`;
    if (line !== this.#shown) {
      this.#output.write(this.#output.isTTY ? this.#erasing() + line : `${line}\n`);
      this.#shown = line;
    }
  }

  /** Only yes or no will do, so that an Enter pressed during an earlier wait decides nothing. */
  async confirm(question: string): Promise<boolean> {
    const prompt = `${question} [y/n] `;
    const lines = createInterface({ input: this.#input(), terminal: false });
    this.#output.write(this.#erasing() + prompt);
    this.#shown = "";
    try {
      for await (const line of lines) {
        if (/^(y|yes|n|no)$/i.test(line.trim())) {
          return /^y/i.test(line.trim());
        }
        this.#output.write(prompt);
      }
      return false;
    } finally {
      lines.close();
    }
  }

  #erasing(): string {
    return this.#output.isTTY && this.#shown ? "\r\u001b[K" : "";
  }
}
