import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { SAMPLE_PASSWORD } from "../../src/api/journeys.ts";
import { SqlGate } from "../../src/rls/index.ts";
import { mishapsOf } from "../../src/web/chat/fault-words.ts";
import { blocksOf, withEvents } from "../../src/web/chat/steps.ts";
import { readPreviewMessage } from "../../src/web/preview/preview-messages.ts";
import { repoRoot, sharedCacheDir } from "../support/folders.ts";
import { startTestService } from "../support/service.ts";
import { appIn, button, expectAccessible, lineSays, openStudio, tab } from "../support/studio.ts";

test.each([
  ["use", { kind: "crash", steps: [{ goto: "/" }, { click: "Order" }] }, "Pressing “Order” crashed the page"],
  ["render", { kind: "blank", route: "/cart" }, "Opening /cart led to an empty page"],
  [
    "journeys",
    { kind: "journey", steps: [{ click: "Add" }, { see: "Tea" }] },
    "Pressing “Add” didn't show “Tea”",
  ],
  ["bundle", {}, "The app wouldn't have started"],
])("a fault of %s is told once, as a customer would meet it", (gate, fault, sentence) => {
  const faults = [fault, { ...fault, screenshot: "/a" }];
  expect(mishapsOf([{ gate, gaps: [], faults }])).toEqual([{ sentence, screenshot: "/a" }]);
});

test.each([
  [{ type: "message", text: "In blue" }, ["message"]],
  [{ type: "gate", gate: "types", status: "failed" }, ["caught"]],
])("a refused finish shows only if a gate failed: %j", (between, kinds) => {
  const steps = withEvents(
    [],
    [
      { type: "tool_call", callId: "1", step: { kind: "finishes" } },
      between,
      { type: "tool_result", callId: "1", outcome: "failed" },
    ],
  );
  expect(blocksOf(steps, { isOver: false, ending: null }).map(({ kind }) => kind)).toEqual(kinds);
});

test.each([
  [
    { action: "password", name: "Code", value: "mine" },
    { fill: "Code", with: SAMPLE_PASSWORD },
  ],
  [{ action: "click", name: "Add", nth: -1, in: {}, together: ["a"] }, { click: "Add" }],
  [{ action: "goto", name: "/" }, undefined],
  [{ action: "click", name: 5 }, undefined],
])("the page's step %j is checked", (fields, step) => {
  expect(readPreviewMessage({ source: "stagewright", type: "step", ...fields })?.step).toEqual(step);
});

test("having a record of one's own is no role", async () => {
  const gate = new SqlGate({ cacheDir: sharedCacheDir });
  onTestFinished(() => gate.close());
  const sql = readFileSync(join(repoRoot, "src/runs/agents/demo/app/create_habits.sql"), "utf8");
  expect((await gate.describe([{ name: "1.sql", sql }])).roles).toEqual([]);
});

const sql = `create table public.admins (email text primary key);
alter table public.admins enable row level security;
create policy own on public.admins for select to authenticated using (email = (select auth.email()));
create table public.orders (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null default auth.uid() references auth.users on delete cascade,
  dish text not null
);
create index on public.orders (user_id);
alter table public.orders enable row level security;
create policy own on public.orders for all to authenticated
  using (user_id = (select auth.uid())) with check (user_id = (select auth.uid()));
create policy staff on public.orders for select to authenticated
  using (exists (select from public.admins where email = (select auth.email())));`;

const cafe = (afterOrder) => `import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";

export function Cafe() {
  const [email, setEmail] = useState<string>();
  const [dishes, setDishes] = useState<string[]>([]);
  async function load() {
    const { data } = await supabase.auth.getSession();
    setEmail(data.session?.user.email ?? "");
    if (data.session) setDishes((await supabase.from("orders").select("dish")).data?.map(({ dish }) => dish) ?? []);
  }
  useEffect(() => void load(), []);
  async function join(form: FormData) {
    await supabase.auth.signUp({ email: String(form.get("email")), password: String(form.get("secret")) });
    await load();
  }
  async function order(form: FormData) {
    await supabase.from("orders").insert({ dish: String(form.get("dish")) });
    ${afterOrder}
  }
  return (
    <main className="space-y-4 p-8">
      <h1 className="text-2xl">{email === "boss@cafe.example" ? "Office" : "Cafe"}</h1>
      {email === "" && (
        <form action={join}>
          <input name="email" type="email" aria-label="Email" required />
          <input name="secret" type="password" aria-label="Secret word" required />
          <button>Sign up</button>
        </form>
      )}
      {email && <form action={order}><input className="border" name="dish" aria-label="Dish" required /><button>Order</button></form>}
      <ul>{dishes.map((dish, index) => <li key={index}>Coming: {dish}</li>)}</ul>
    </main>
  );
}
`;

describe("in the studio", async () => {
  const service = await startTestService();
  const { api } = service;
  let projectId = "";
  const open = () => openStudio(service, `/projects/${projectId}`);

  test("the chat shows what was caught, and Verified opens to what was tried", {
    timeout: 240_000,
  }, async () => {
    const agent = await service.scaffold();
    projectId = agent.run.projectId;
    await agent.mustPass("db_migrate", { name: "cafe", sql });
    await agent.write({
      "src/components/Cafe.tsx": cafe('throw new Error("No kitchen");'),
      "src/App.tsx": `import { Cafe } from "@/components/Cafe";\n\nexport default function App() {\n  return <Cafe />;\n}\n`,
    });
    expect((await agent.call("builder_done", { summary: "A cafe" })).text).toContain("No kitchen");
    await agent.write({ "src/components/Cafe.tsx": cafe("await load();") });
    await agent.done();

    const page = await open();
    const caught = page.getByRole("region", { name: "Caught by the checks" });
    await caught.getByRole("img", { name: "Pressing “Order” crashed the page" }).waitFor();
    const { thingsTried } = (await service.ended(agent.run.id)).gates.find(({ gate }) => gate === "use");
    await lineSays(page, `Verified · tried ${thingsTried} things`);
    await button(page, /^Verified/).click();
    await page.getByText(/Tried as a visitor, a signed-in member, .*the role “admin”/).waitFor();
    await page.getByText("Pages reached /").waitFor();
    const pictures = page.getByRole("list", { name: "What was tried" }).getByRole("button");
    expect(await pictures.first().innerText()).toBe('Filled in a form and chose "Order"');
    await expectAccessible(page, "checks");
  });

  test("what the user did is saved as a journey, without their password", { timeout: 240_000 }, async () => {
    const page = await open();
    const app = appIn(page);
    await tab(page, "Preview");
    await button(page, "Record a journey").click();
    await page.getByText("Recording. Use the app").waitFor();
    await app.getByLabel("Email").fill("me@example.com");
    await app.getByLabel("Secret word").fill("my-own-Secret-1");
    await button(app, "Sign up").click();
    await app.getByLabel("Dish").pressSequentially("Tea");
    await app.getByLabel("Dish").press("Enter");
    await app.getByText("Coming: Tea").waitFor();
    await button(page, "Mark text to expect").click();
    await page.getByText("Click the text that must be there.").waitFor();
    await app.getByText("Coming: Tea").click();
    await page.getByRole("region", { name: "Journey" }).getByLabel("Name").fill("Order tea");
    await expectAccessible(page, "journey");
    await button(page, "Save the journey").click();
    await page.getByText("The journey is saved, and verified.").waitFor({ timeout: 100_000 });
    expect(JSON.parse(await service.text(projectId, "journeys/order-tea.json")).steps).toEqual([
      { as: "visitor" },
      { goto: "/" },
      { fill: "Email", with: "me@example.com" },
      { fill: "Secret word", with: SAMPLE_PASSWORD },
      { click: "Sign up" },
      { fill: "Dish", with: "Tea" },
      { press: "Enter" },
      { see: "Coming: Tea" },
    ]);

    const editor = api.editor(projectId);
    await expect(editor.saveJourney({ name: "Pay", steps: [{ click: "Pay" }] })).rejects.toThrow(
      /There is no "Pay"/,
    );
    await expect(editor.saveJourney({ name: "Order Tea!", steps: [{ goto: "/" }] })).rejects.toThrow(
      /another name/,
    );
    expect(await api.commits(projectId)).toHaveLength(2);
  });

  test("As offers each role, and the first publish leaves its holders out", {
    timeout: 240_000,
  }, async () => {
    const page = await open();
    const viewAs = (label) => page.getByLabel("View the app as").selectOption({ label });
    await viewAs("Ann (test)");
    await appIn(page).getByLabel("Dish").fill("Soup");
    await button(appIn(page), "Order").click();
    await appIn(page).getByText("Coming: Soup").waitFor();
    await viewAs("boss@cafe.example (role)");
    await appIn(page).getByText("Office").waitFor();
    await viewAs("admin (role)");
    await appIn(page).getByText("Coming: Soup").waitFor();
    await expect(api.editor(projectId).roleSession("chef")).rejects.toThrow(/no role "chef". It has: admin/);

    const addresses = async (env) => {
      const query = "select email from auth.users union all select email from admins";
      return (await api.backend(projectId, env).query(query)).rows.map(({ email }) => email);
    };
    expect(await addresses("preview")).toEqual(
      expect.arrayContaining(["boss@cafe.example", expect.stringMatching(/^role-/)]),
    );
    // It would be held, since the app trusts addresses that aren't confirmed.
    expect(await service.deployed(projectId, { holdIfBroken: false })).toMatchObject({ live: true });
    expect(await addresses("live")).toEqual(["me@example.com"]);
  });
});
