import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import { messageOf, PreviewError } from "../errors.ts";

const WATCHDOG = new URL(`./watchdog${extname(import.meta.url)}`, import.meta.url);

/** The descriptor of a confined child's pipe to the service, for what it must wait for without returning to its event loop. */
export const SIDE_CHANNEL = 4;

/** Puts a question to the service from inside a job. */
export type Ask = (question: unknown) => Promise<unknown>;
export type Jobs = Record<string, (input: never, ask: Ask) => Promise<unknown>>;

export type Input<J extends Jobs, Name extends keyof J> = Parameters<J[Name]>[0];
export type Output<J extends Jobs, Name extends keyof J> = Awaited<ReturnType<J[Name]>>;

export type ToChild =
  { type: "job"; name: string; input: unknown } | { type: "answer"; id: number; value: unknown };

export type FromChild =
  | { type: "done"; value: unknown }
  | { type: "failed"; message: string; expected: boolean }
  | { type: "question"; id: number; value: unknown };

/** The child's half of a JobProcess. The process exits when the service lets go of it or dies. */
export function serveJobs(jobs: Jobs, { maxResidentBytes = Infinity } = {}): void {
  const open = new Map<number, (answer: unknown) => void>();
  let lastId = 0;
  const send = (message: FromChild) => process.connected && process.send?.(message);

  const ask: Ask = (value) =>
    new Promise((resolve) => {
      lastId += 1;
      open.set(lastId, resolve);
      send({ type: "question", id: lastId, value });
    });

  new Worker(WATCHDOG, { workerData: { parent: process.ppid, maxResidentBytes } }).unref();
  process.on("disconnect", () => process.exit());
  process.on("message", async (message: ToChild) => {
    if (message.type === "answer") {
      open.get(message.id)?.(message.value);
      open.delete(message.id);
      return;
    }
    try {
      send({ type: "done", value: await jobs[message.name]?.(message.input as never, ask) });
    } catch (error) {
      send({ type: "failed", message: messageOf(error), expected: error instanceof PreviewError });
    }
  });
}
