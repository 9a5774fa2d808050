import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import type { Journal } from "../record/journal.ts";

const EVERY_MS = 250;
const MAX_STREAMED_LENGTH = 50_000;

/** Turns the start of a command's output into events. Only whole lines go, so that secrets are whole when masked. */
export function liveOutput(journal: Journal): { write(chunk: Buffer): void; stop(): void } {
  const decoder = new StringDecoder();
  let unsent = "";
  let received = 0;
  const timer = setInterval(() => {
    const lines = unsent.slice(0, unsent.lastIndexOf("\n") + 1);
    unsent = unsent.slice(lines.length);
    if (lines !== "") {
      void journal.emit({ type: "output", text: stripVTControlCharacters(lines) });
    }
  }, EVERY_MS);
  return {
    write(chunk) {
      unsent += received < MAX_STREAMED_LENGTH ? decoder.write(chunk) : "";
      received += chunk.length;
    },
    stop: () => clearInterval(timer),
  };
}
