import { expect, test } from "vitest";
import { TrafficLog } from "../../src/gates/world/traffic-log.ts";

const CIRCUMSTANCES = {
  typed: [],
  chosen: [],
  replaced: [],
  wasShown: false,
  leftBlank: false,
  hasMoved: false,
};

test("a fault of the app's server names the address as called, and is the same fault for every record", async () => {
  const log = new TrafficLog({ app: {}, takeLogs: () => [] }, { hasAccounts: () => false });
  for (const id of [7, 1042]) {
    log.noteAnswer(
      { url: `http://app.localhost/api/v2/orders/${id}`, method: "POST" },
      { status: 500, headers: [], body: Buffer.from("") },
    );
  }
  const { problems } = await log.take(CIRCUMSTANCES);
  expect(problems.map(({ message }) => message)).toEqual([
    "POST /api/v2/orders/7 fails.",
    "POST /api/v2/orders/1042 fails.",
  ]);
  expect(problems[0].signature).toBe(problems[1].signature);
});
