import { extname } from "node:path";
import { Tinypool } from "tinypool";
import { Refusal } from "../platform/errors.ts";
import { withDeadline } from "./deadline.ts";

const DEADLINE_SECONDS = 30;

export function isPdf(bytes: Buffer): boolean {
  return bytes.toString("latin1", 0, 5) === "%PDF-";
}

/** Turns PDFs and web pages into text on worker threads, since either can be made to take for ever. */
export class Conversions {
  readonly #pool = new Tinypool({
    filename: new URL(`./conversion-worker${extname(import.meta.url)}`, import.meta.url).href,
    minThreads: 0,
    maxThreads: 2,
    idleTimeout: 10_000,
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  });

  async pdfText(bytes: Buffer, signal: AbortSignal): Promise<string> {
    const pages = await this.#run<string[]>("pdfPages", "Reading the PDF", bytes, signal);
    if (pages.every((page) => page.trim() === "")) {
      throw new Refusal(
        "This PDF has no text: it is probably a scan. Ask the user for its text, or for images of its pages.",
      );
    }
    return pages
      .map((page, index) => `[Page ${index + 1}]\n${page.trim() || "(No text: probably a scan.)"}`)
      .join("\n");
  }

  markdown(html: string, url: string, signal: AbortSignal): Promise<string> {
    return this.#run("markdown", "Reading the page", { html, url }, signal);
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  #run<Result>(name: string, what: string, task: unknown, signal: AbortSignal): Promise<Result> {
    return withDeadline({ what, seconds: DEADLINE_SECONDS, signal }, (limited) =>
      this.#pool.run(task, { name, signal: limited }),
    );
  }
}
