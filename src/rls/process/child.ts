import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import { loadModule } from "libpg-query";
import { History } from "../history.ts";
import { judge } from "../judge.ts";
import { Shadow } from "../shadow/shadow.ts";
import type { Job, Reply, Request } from "./messages.ts";

const RETIRE_ABOVE_BYTES = 1024 * 1024 * 1024;

let shadow: Shadow | undefined;
let history: History | undefined;

function send(reply: Reply): Promise<void> {
  return new Promise((resolve) => process.send?.(reply, () => resolve()));
}

async function start(image: Uint8Array | undefined, wantImage: boolean): Promise<void> {
  await loadModule();
  // A damaged image is replaced by a new one.
  shadow = image && (await Shadow.load(image).catch(() => undefined));
  if (shadow) {
    return send({ type: "started" });
  }
  shadow = await Shadow.create();
  await send({ type: "started", image: wantImage ? await shadow.image() : undefined });
}

async function run(database: Shadow, job: Job): Promise<void> {
  history ??= new History(database);
  const answer = await judge(database, history, job, (progress) => send({ type: "progress", progress }));
  history.rest();
  const reusable = !database.tainted && process.memoryUsage.rss() < RETIRE_ABOVE_BYTES;
  await send({ type: "answer", answer, reusable });
  database.sweep();
}

new Worker(new URL(`./watchdog${extname(import.meta.url)}`, import.meta.url)).unref();
process.on("disconnect", () => process.exit());
process.on("message", async (request: Request) => {
  try {
    if (request.type === "start") {
      await start(request.image, request.wantImage);
    } else if (shadow) {
      await run(shadow, request.job);
    }
  } catch (error) {
    await send({ type: "failed", reason: String(error).slice(0, 300) });
  }
});
