import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { Agent } from "../../../src/index.ts";
import { a2aClient } from "../../support/a2a.ts";
import { awkwardServer, everything } from "../../support/mcp-servers.ts";

const shout = {
  name: "shout",
  description: "Shouts.",
  input: z.object({ words: z.string() }),
  handler: ({ words }) => ({ loud: words.toUpperCase() }),
};

function newAgent() {
  const agent = new Agent({ name: "Test" });
  onTestFinished(() => agent.stop());
  return agent;
}

test("bridged and hand-written capabilities are on the card and callable, with images and structure kept", async () => {
  const agent = newAgent()
    .registerMcp("every-thing", everything)
    .defineCapability(shout)
    .registerMcp("other", awkwardServer(), { toolPrefix: "odd" });
  const { url, token } = await agent.start();
  const a2a = await a2aClient(url, token);
  const skills = await a2a.skills();
  expect(skills).toEqual(
    expect.arrayContaining(["shout", "every_thing_echo", "every_thing_get-sum", "odd_crash"]),
  );

  const long = skills.find((name) => name.startsWith("odd_very_long"));
  expect(long).toMatch(/^[\w-]{55}_[0-9a-f]{8}$/);
  const partsOf = (task) => task.artifacts[0].parts;
  expect(partsOf(await a2a.call(long))[0].text).toContain("called very.long/");
  expect(partsOf(await a2a.call("every_thing_get-tiny-image"))).toContainEqual({
    mediaType: "image/png",
    raw: expect.any(String),
  });
  expect(
    partsOf(await a2a.call("every_thing_get-structured-content", { location: "Chicago" })).at(-1).data,
  ).toHaveProperty("temperature");
  expect(partsOf(await a2a.send([{ text: "hé" }], { metadata: { skill: "shout" } })).at(-1).data).toEqual({
    loud: "HÉ",
  });
  expect(partsOf(await a2a.send([{ data: { skill: "shout", input: { words: "a" } } }])).at(-1).data).toEqual({
    loud: "A",
  });

  expect((await a2a.call("shout", { words: 1 })).status.state).toBe("TASK_STATE_FAILED");
  expect(JSON.stringify((await a2a.call("odd_crash")).status)).toMatch(/TASK_STATE_FAILED.*code 7/);
  await expect(a2a.call("missing")).rejects.toThrow("skills");
  await expect((await a2aClient(url, "wrong")).call("shout")).rejects.toThrow(/401|token/);
});

test("a name clash is an error, in whichever order the names come", async () => {
  const clashing = { ...shout, name: "odd_crash" };
  expect(() => newAgent().defineCapability(shout).defineCapability(shout)).toThrow("taken");
  expect(() => newAgent().registerMcp("a-b", everything).registerMcp("a_b", everything)).toThrow("clashes");
  await expect(
    newAgent().defineCapability(clashing).registerMcp("odd", awkwardServer()).start(),
  ).rejects.toThrow('"odd_crash"');
  const started = newAgent().registerMcp("odd", awkwardServer());
  await started.start();
  expect(() => started.defineCapability(clashing)).toThrow("taken");
});
