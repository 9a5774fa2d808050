import { setTimeout as sleep } from "node:timers/promises";
import { expensesApp } from "../test/support/expenses-app.ts";
import { done, say, startFakeAnthropic, use, writes } from "../test/support/fake-anthropic.ts";
import { startBenchService } from "./bench-service.ts";
import { ms, report } from "./measure.ts";

// About 80 tokens a second.
const CHARACTERS_PER_SECOND = 320;
const STARTED_MS = 10_000;

export async function benchAgent() {
  const model = await startFakeAnthropic();
  const service = await startBenchService(model.env);
  const { sql, files } = expensesApp;
  const plan = say("I'll build a private expense list, with a chart of where the money goes.");
  const blocks = [plan, use("db_migrate", { name: "expenses", sql }), ...writes(files), done()];
  const times = {};
  model.respondWith(() => {
    times.asked ??= performance.now();
    return { blocks, charactersPerSecond: CHARACTERS_PER_SECOND };
  });
  await sleep(STARTED_MS);

  const { id } = await service.api.scaffold({ prompt: "An expense tracker" });
  for await (const { type, name } of service.api.events(id)) {
    times[`${type} ${name ?? ""}`] ??= performance.now();
  }
  const { status, message } = await service.api.run(id);
  await service.stop();
  model.close();
  if (status !== "succeeded") {
    throw new Error(message);
  }

  const reply = times["tool_call builder_done"] - times.asked;
  report(`A reply with a migration and ${Object.keys(files).length} files`, ms(reply));
  for (const [what, event, target] of [
    ["The migration is checked and applied", "tool_result db_migrate", 100],
    ["The first file lands", "tool_result Write", 15],
  ]) {
    const share = (100 * (times[event] - times.asked)) / reply;
    report(what, `after ${share.toFixed(1)}% of it`, `${target}%`, share < target);
  }
}
