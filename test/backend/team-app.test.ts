import { expect, test } from "vitest";
import { newPage } from "../support/browser.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { policyDir, startTestService } from "../support/service.ts";
import { signedUp } from "../support/supabase-client.ts";
import { PUBLISH_SQL, TEAM_FILES, TEAM_SQL } from "../support/team-app.ts";

const KEY = "a-key-that-only-the-function-gets";

const payments = [];
const stripe = await serveOnLoopback(async (request) => {
  if (request.headers.get("authorization") !== `Bearer ${KEY}`) {
    return Response.json(
      { error: { type: "invalid_request_error", message: "Invalid API Key provided" } },
      { status: 401 },
    );
  }
  payments.push(Object.fromEntries(new URLSearchParams(await request.text())));
  return Response.json({ id: `pi_${payments.length}`, object: "payment_intent" });
});
const { host } = new URL(stripe);
const service = await startTestService({
  STAGEWRIGHT_POLICY_DIR: policyDir({ "web.json": { allowPrivate: [host] } }),
});
const agent = await service.scaffold();
const { projectId } = agent.run;
const backend = service.api.backend(projectId);

async function answer(reply) {
  const { pending } = await service.api.run(agent.run.id, { wait: 60 });
  await service.api.answer(agent.run.id, { id: pending.id, ...reply });
  return pending;
}

test("the agent asks for a secret and a host, and never sees the secret", async () => {
  const asking = agent.mustPass("ask_human", {
    question: "Your Stripe key?",
    secret: "STRIPE_SECRET_KEY",
    hosts: [host],
  });
  expect(await answer({ text: KEY })).toMatchObject({ secret: "STRIPE_SECRET_KEY" });
  await expect.poll(async () => (await service.api.run(agent.run.id)).pending?.kind).toBe("approval");
  expect(await answer({ approve: true })).toMatchObject({ url: host });
  expect((await asking).text).not.toContain(KEY);
  await backend.setVariable("STRIPE_URL", stripe);
  await backend.setVariable("VITE_BOARD_NAME", "The </script> board");
  expect(await backend.outbound()).toEqual([host]);
  expect(await backend.variables()).toEqual([
    { name: "VITE_BOARD_NAME", secret: false, value: "The </script> board" },
    { name: "STRIPE_SECRET_KEY", secret: true },
    { name: "STRIPE_URL", secret: true },
  ]);
  expect((await agent.call("npm_install", { packages: ["stripe"] })).text).toContain("Use it in a function");
});

test("a check has Realtime, mail and functions, with stand-in secrets and no outside host", async () => {
  await agent.mustPass("db_migrate", { name: "team", sql: TEAM_SQL });
  await agent.write(TEAM_FILES);
  const steps = [
    { as: "ann" },
    { goto: "/" },
    { see: "Live" },
    { click: "Pay" },
    { see: "The payment failed" },
  ];
  const { text } = await agent.mustPass("get_console_logs", { steps });
  expect(text).toContain("(function:pay) Charging with stand-in-for-STRIPE_SECRET_KEY");
  expect(text).toContain("A check reaches no outside host");
  expect(text).toContain(`[backend] Realtime sends no changes: public.tasks is not in the publication`);

  await agent.mustPass("db_migrate", { name: "publish", sql: PUBLISH_SQL });
  expect((await agent.done()).text).toContain("journeys, functions");
  expect(JSON.stringify(await service.events(agent.run.id))).not.toContain(KEY);
  expect([payments, await backend.mail(), await backend.logs()]).toEqual([[], [], []]);
});

test("teammates see each other's change live and a stranger doesn't, a password is reset, and a function pays", async () => {
  const { url, stableUrl, held } = await service.deployed(projectId);
  expect(held).toBeNull();
  const backend = service.api.backend(projectId, "live");
  const connection = await service.api.supabase(projectId, "live");
  const pages = {};
  for (const [name, team, address] of [
    ["ann", "red", stableUrl],
    ["bob", "red", url],
    ["eve", "blue", url],
  ]) {
    const { data } = await (await signedUp(connection, `${name}@example.com`)).auth.getUser();
    await backend.addRow("members", { user_id: data.user.id, team });
    const page = await newPage();
    await page.goto(address);
    await page.getByLabel("Email").fill(`${name}@example.com`);
    await page.getByLabel("Password").fill("correct horse");
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByText("Live").waitFor();
    await expect.poll(() => page.getByRole("heading").innerText()).toBe("The </script> board");
    pages[name] = page;
  }
  const { ann, bob, eve } = pages;
  for (const [page, title] of [
    [ann, "Plan"],
    [bob, "Build"],
    [eve, "Her own"],
  ]) {
    await page.getByLabel("Task").fill(title);
    await page.getByRole("button", { name: "Add" }).click();
    await page.getByText(title).waitFor();
  }
  await expect.poll(() => ann.getByRole("listitem").allInnerTexts()).toEqual(["Plan", "Build"]);
  await expect.poll(() => bob.getByRole("listitem").allInnerTexts()).toEqual(["Plan", "Build"]);
  await expect.poll(() => eve.getByRole("listitem").allInnerTexts()).toEqual(["Her own"]);

  await bob.getByRole("button", { name: "Pay" }).click();
  await bob.getByText("Paid: pi_1").waitFor();
  expect(payments).toEqual([{ amount: "500", currency: "eur" }]);
  expect(await backend.logs()).toMatchObject([
    { source: "function:pay", message: "Charging with [secret STRIPE_SECRET_KEY]" },
  ]);

  const forgetful = await newPage();
  await forgetful.goto(url);
  await forgetful.getByLabel("Email").fill("ann@example.com");
  await forgetful.getByRole("button", { name: "Forgot password" }).click();
  await forgetful.getByText("Check your inbox").waitFor();
  await forgetful.goto((await backend.mail())[0].links[0]);
  await forgetful.getByLabel("New password").fill("a new password");
  await forgetful.getByRole("button", { name: "Save" }).click();
  await forgetful.getByText("Password changed").waitFor();
  expect(new URL(forgetful.url()).origin).toBe(new URL(url).origin);

  await backend.outbound([]);
  await bob.getByRole("button", { name: "Pay" }).click();
  await bob.getByText("The payment failed").waitFor();
  expect(payments).toHaveLength(1);
  expect(await backend.logs()).toContainEqual(
    expect.objectContaining({ source: "outbound", message: expect.stringContaining(host) }),
  );
});
