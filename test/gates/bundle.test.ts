import { expect, test } from "vitest";
import { bundleGate } from "../../src/gates/bundle.ts";
import { splitByAge } from "../../src/gates/old-faults.ts";

async function faultsOf(message, cause = "unexplained") {
  const previews = { build: async () => ({ faults: [{ message, cause }] }) };
  return (await bundleGate.check({}, { previews })).faults;
}

test("a build that failed for no named cause before a change is an old fault, however its output ends", async () => {
  const atHead = await faultsOf("The build failed:\none trace");
  expect(splitByAge(await faultsOf("The build failed:\nanother trace"), atHead).added).toEqual([]);
  expect(splitByAge(await faultsOf("Syntax error", "syntax"), atHead).added).toHaveLength(1);
});
