// Runs as a worker thread, so that a vacuum, a checkpoint or a slow disk never holds up the service's event loop.
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../errors.ts";
import { runPostgres } from "./running-postgres.ts";

export type Command =
  | { kind: "exec"; text: string }
  | { kind: "query"; text: string; values?: unknown[]; isInTransaction?: boolean }
  | { kind: "close" };

/** An error crosses threads without its own fields, so they go beside it. */
export type Reply = { result: unknown } | { failure: { message: string; code?: string } };

const postgres = await runPostgres(workerData);

async function carryOut(command: Command): Promise<unknown> {
  if (command.kind === "close") {
    return postgres.close();
  }
  if (command.kind === "exec" || !command.isInTransaction) {
    await postgres.restartIfStopped();
  }
  return command.kind === "exec" ? postgres.exec(command.text) : postgres.query(command.text, command.values);
}

function failureOf(error: unknown): Reply {
  const fields = Object.entries(error ?? {}).filter(([, value]) => typeof value === "string");
  return { failure: { ...Object.fromEntries(fields), message: messageOf(error) } };
}

parentPort?.on("message", async (command: Command) => {
  parentPort?.postMessage(await carryOut(command).then((result) => ({ result }), failureOf));
});
parentPort?.postMessage({ result: "ready" } satisfies Reply);
