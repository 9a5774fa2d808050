import { stripVTControlCharacters } from "node:util";

/** The start and the end of a long text, with a note of what was left out between them. */
export function startAndEnd(text: string, most: number): string {
  if (text.length <= most) {
    return text;
  }
  const half = Math.floor(most / 2);
  return `${text.slice(0, half)}\n[${text.length - 2 * half} characters left out]\n${text.slice(-half)}`;
}

/** Keeps the first and the last half of a limit, however much a command prints. */
export class Output {
  readonly #half: number;
  readonly #start: Buffer[] = [];
  readonly #end: Buffer[] = [];
  #startBytes = 0;
  #endBytes = 0;
  #droppedBytes = 0;

  constructor(keptBytes: number) {
    this.#half = keptBytes / 2;
  }

  add(chunk: Buffer): void {
    if (this.#startBytes < this.#half) {
      this.#start.push(chunk);
      this.#startBytes += chunk.length;
      return;
    }
    this.#end.push(chunk);
    this.#endBytes += chunk.length;
    while (this.#end.length > 1 && this.#startBytes + this.#endBytes > this.#half * 2) {
      const dropped = this.#end.shift()?.length ?? 0;
      this.#endBytes -= dropped;
      this.#droppedBytes += dropped;
    }
  }

  get text(): string {
    const gap = Buffer.from(this.#droppedBytes > 0 ? `\n[${this.#droppedBytes} bytes not kept]\n` : "");
    return stripVTControlCharacters(Buffer.concat([...this.#start, gap, ...this.#end]).toString());
  }
}
