import { afterAll, expect, test } from "vitest";
import { newPage } from "../support/browser.ts";
import { done, say, startFakeAnthropic, use, writes } from "../support/fake-anthropic.ts";
import { greeting, smallApp } from "../support/mcp-agent.ts";
import { startTestService, TOKEN } from "../support/service.ts";
import {
  appIn,
  button,
  expectAccessible,
  lineSays,
  openStudio,
  sendPrompt,
  shows,
  tab,
} from "../support/studio.ts";

const model = await startFakeAnthropic();
// A model whose prices are known.
const service = await startTestService({ ...model.env, STAGEWRIGHT_MODEL: "claude-sonnet-5" });
const { api } = service;
afterAll(() => model.close());

const GREETING = "src/components/Greeting.tsx";
const firstPrompt = () => JSON.stringify(model.requests[0].messages);
const changeTo = (text) => [...writes({ [GREETING]: greeting(text) }), done(`Say ${text}`)];
const chat = (page) => page.getByRole("region", { name: "Chat" });
const approval = (page) => page.getByRole("region", { name: "Approval" });
const isPressed = async (page, name) => (await button(page, name).getAttribute("aria-pressed")) === "true";

test("a prompt, a question, a preview, an edit, an undo and a restore, all in plain words", async () => {
  model.script(
    [
      say("First, **one** question."),
      use("ask_human", { question: "Which greeting?", choices: ["Hello", "Howdy"] }),
    ],
    [
      use("Glob", { pattern: "*" }),
      use("Read", { file_path: "src/App.tsx" }),
      ...writes(smallApp("Howdy")),
      done("Say Howdy"),
    ],
  );
  const page = await openStudio(service);
  await page.getByText("No projects yet").waitFor();
  await expectAccessible(page, "home-empty");
  await sendPrompt(page, "A friendly greeting page");

  await page.getByRole("timer").waitFor();
  await page.reload();
  await page.getByText("one", { exact: true }).waitFor();
  await expectAccessible(page, "question");
  await button(page, "Howdy").click();
  await lineSays(page, /^Verified/);
  await shows(page, "Howdy");
  await expect
    .poll(() => page.locator(".prompt").allInnerTexts())
    .toEqual(["A friendly greeting page", "Howdy"]);
  await expect
    .poll(() => page.locator(".step summary .grow").allInnerTexts())
    .toEqual(["Looked through the project", "Added the greeting", "Changed the app's main screen"]);
  const said = await chat(page).innerText();
  expect(said.match(/Say Howdy/g)).toHaveLength(1);
  expect(said).not.toMatch(/builder_done|Glob|tokens|render|\b[0-9a-f]{7}\b/);
  await button(page, /^Verified/).click();
  await expect
    .poll(() => chat(page).innerText())
    .toMatch(/render.*committed as [0-9a-f]{7}.*claude-.*350 tokens.*About \$/s);

  model.script([
    use("Edit", { file_path: GREETING, old_string: "Howdy", new_string: "Ahoy" }),
    done("Say Ahoy"),
  ]);
  await sendPrompt(page, "Make it nautical");
  await lineSays(page, /^Verified/, 2);
  await shows(page, "Ahoy");
  await page.getByText("Changed the greeting").click();
  await expect.poll(() => page.locator(".diff-line.added").innerText()).toContain("Ahoy");
  await expectAccessible(page, "project");
  await button(page, "Undo").click();
  await lineSays(page, "Undone", 2);
  await shows(page, "Howdy");

  await tab(page, "History");
  await page.locator(".detail .diff-line.removed").waitFor();
  await expectAccessible(page, "history");
  await button(page, /^Say Ahoy/).click();
  await button(page, "App").click();
  await page.frameLocator('iframe[title="Preview of this commit"]').getByText("Ahoy").waitFor();
  await button(page, "Restore").click();
  await page.getByText("The code is back").waitFor();
  await tab(page, "Preview");
  await shows(page, "Ahoy");

  await button(page, "Export").click();
  await expectAccessible(page, "export");
  await page.keyboard.press("Escape");
  await tab(page, "Stagewright home");
  await page.waitForFunction(() => document.querySelector(".thumbnail img")?.naturalWidth > 0);
  await expectAccessible(page, "home");
});

test("the shield and Plan hold from home, over a reload, in a reply and for the plan's build", async () => {
  const plan =
    "1. Say **Planned**\n\n| Page | Responsibilities | Authentication | Notifications |\n|---|---|---|---|\n| Home | Greets | None | None |";
  model.script([done(plan)]);
  const page = await openStudio(service);
  await button(page, "Ask before each change").click();
  await button(page, "Plan").click();
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "sketch.png", mimeType: "image/png", buffer: await page.screenshot() });
  await page.getByAltText("sketch.png").waitFor();
  await sendPrompt(page, "Plan an app like this");
  await lineSays(page, "Planned");
  await page.reload();
  await sendPrompt(page, `Shorter, please. ${"Keep it small. ".repeat(60)}The end.`);
  await lineSays(page, "Planned", 2);
  expect(await chat(page).innerText()).not.toContain("**");
  expect(
    (await page.getByRole("columnheader", { name: "Responsibilities" }).last().boundingBox()).height,
  ).toBeLessThan(45);
  await expectAccessible(page, "plan");
  const long = page.locator(".prompt p", { hasText: "The end." });
  const isCut = () => long.evaluate((text) => text.scrollHeight > text.clientHeight);
  await expect.poll(isCut).toBe(true);
  await button(page, "Show all").click();
  await expect.poll(isCut).toBe(false);

  model.script(writes({ [GREETING]: greeting("Planned") }));
  await button(page, "Build this plan").click();
  await approval(page).waitFor();
  expect(firstPrompt()).toMatch(/image\/webp.*Build this plan/);
  await expect.poll(() => isPressed(page, "Build")).toBe(true);
  expect(await isPressed(page, "Ask before each change")).toBe(true);
  const [project] = (await api.projects()).projects;
  const runs = await api.runs(project.id);
  expect(runs.map(({ mode, supervised }) => `${mode} ${supervised}`)).toEqual([
    "build true",
    "plan true",
    "plan true",
  ]);
  await api.cancel(runs[0].id);
});

test("building a plan keeps the plan's choice about fetching pages", async () => {
  const project = await service.project();
  const planner = await service.edit(project.id, { profile: "team", mode: "plan", webFetch: "off" });
  await planner.mustPass("task_complete", { summary: "1. Say Planned" });
  model.script({ status: 400 });
  const page = await openStudio(service, `/projects/${project.id}`);
  await button(page, "Build this plan").click();
  await page.getByText("Not finished").waitFor();
  const [built] = await service.api.runs(project.id);
  expect(built).toMatchObject({ mode: "build", profile: "team", webFetch: "off" });
});

test("keys decide only on a card that has the focus, and a rejection has its own look", async () => {
  const project = await service.project();
  model.script(writes({ [GREETING]: greeting("Unwanted") }), changeTo("Wanted"));
  const page = await openStudio(service, `/projects/${project.id}/code`);
  await button(page, "Ask before each change").click();
  await sendPrompt(page, "Change the greeting");
  await approval(page).getByText("Unwanted").waitFor();
  await expect
    .poll(() => approval(page).innerText())
    .toMatch(/May the agent change the greeting\?.*Greeting\.tsx/s);
  await expectAccessible(page, "approval");
  const [{ id, pending }] = await api.runs(project.id);

  await page.getByRole("textbox", { name: "Prompt" }).press("Escape");
  await page.getByRole("textbox", { name: "Contents of src/App.tsx" }).click();
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.type("// mine");
  await page.keyboard.press("ControlOrMeta+s");
  await page.getByText("Saved", { exact: true }).waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { level: 1 }).click();
  await page.keyboard.press("Enter");
  expect((await api.run(id)).pending.id).toBe(pending.id);

  await tab(page, "Preview");
  await approval(page).press("Escape");
  await approval(page).getByText("<h1>Wanted").waitFor();
  await page.getByText("You chose not to write the greeting").waitFor();
  await page.keyboard.press("Enter");
  await shows(page, "Wanted");
  expect(JSON.stringify(model.requests[1].messages.at(-1))).toContain("rejected");
  await lineSays(page, /^Verified/, 2);
});

test("a message reaches a working agent, and after a stop it continues the draft unless that is discarded", async () => {
  const project = await service.project();
  const writing = { ...use("Write"), partialJson: '{"file_path": "src/pages/SignIn.tsx", "content": "' };
  model.script(
    writes({ [GREETING]: greeting("Half done") }),
    { status: 529, headers: { "retry-after": "0" } },
    { blocks: [writing], hang: true },
  );
  const page = await openStudio(service, `/projects/${project.id}`);
  await sendPrompt(page, "Change the greeting");
  await shows(page, "Half done");
  await page.getByText(/Trying again/).waitFor();
  await page.getByText("Writing the sign-in page…").waitFor();
  await sendPrompt(page, "And make it blue");
  await page.locator(".prompt", { hasText: "And make it blue" }).waitFor();
  await button(page, "Phone width").click();
  await expect.poll(() => page.locator("iframe").boundingBox()).toMatchObject({ width: 390 });
  await expectAccessible(page, "working");

  await button(page, "Stop").click();
  await shows(page, "Hello");
  await button(page, "Continue").waitFor();
  await expectAccessible(page, "stopped");
  model.script([done("Finish it")]);
  await sendPrompt(page, "keep going");
  await lineSays(page, /^Verified/, 3);
  await shows(page, "Half done");
  await expect.poll(() => page.locator(".prompt").last().innerText()).toBe("keep going");

  const agent = await service.edit(project.id);
  await agent.write({ [GREETING]: greeting("Unwanted") });
  await api.cancel(agent.run.id);
  await page.reload();
  await button(page, "Discard draft").click();
  await button(page, "Discard draft").waitFor({ state: "detached" });
  model.script([say("It says Half done.")]);
  await sendPrompt(page, "What does it say?");
  await lineSays(page, "Answered", 5);
  await expect.poll(() => page.getByText("It says Half done.").count()).toBe(1);
  expect(await api.runs(project.id, 1)).toMatchObject([{ continues: null, commit: null }]);
});

test("each runtime error offers a fix behind the shield, and the picker takes a disabled button and Escape", async () => {
  const component = [
    "export function Greeting() {",
    "  function explode(why: string) {",
    "    throw new Error(why);",
    "  }",
    "  return <div>",
    '    <button type="button" onClick={() => explode("Bang")}>First</button>',
    '    <button type="button" onClick={() => explode("Boom")}>Second</button>',
    '    <button type="button" disabled className="pointer-events-none">Off</button>',
    "  </div>;",
    "}",
  ];
  const project = await service.project();
  await api.saveFile(project.id, GREETING, component.join("\n"));
  const page = await openStudio(service, `/projects/${project.id}`);
  await button(page, "Ask before each change").click();
  await button(appIn(page), "First").click();
  await button(page, "Dismiss").click();
  await button(appIn(page), "Second").click();
  await page.getByText("Boom").waitFor();
  await expectAccessible(page, "runtime-error");
  model.script([done("Nothing to do")]);
  await button(page, "Fix this").click();
  await lineSays(page, "Nothing changed", 2);
  expect(firstPrompt()).toMatch(/Boom.*src\/components\/Greeting\.tsx:3/);
  expect(await api.runs(project.id, 1)).toMatchObject([{ supervised: true }]);

  await button(page, "Select an element").click();
  await button(appIn(page), "First").press("Escape");
  await expect.poll(() => isPressed(page, "Select an element")).toBe(false);
  await button(page, "Select an element").click();
  await appIn(page).getByText("Off").hover();
  await page.mouse.down();
  await page.mouse.up();
  await page.getByText(`button · ${GREETING}:8`).waitFor();
  model.script([done("Nothing to do")]);
  await sendPrompt(page, "Make this larger");
  await expect.poll(firstPrompt).toMatch(/Make this larger.*Greeting\.tsx:8/);
});

test("a lost service and an ended session are said, and the chat catches up on a question that timed out", async () => {
  const agent = await service.scaffold({ limits: { answerSeconds: 0.2 } });
  const page = await openStudio(service, "/projects/missing");
  await page.getByText("Deleted", { exact: true }).waitFor();
  await page.clock.install();
  let tries = 0;
  await page.route("**/events", (route) => route.abort().then(() => tries++));
  await page.goto(`${service.url}/projects/${agent.run.projectId}`);
  await lineSays(page, "Working");
  await page.route("**/v1/**", (route) =>
    route.abort().then(() => route.request().url().endsWith("/events") && tries++),
  );
  // Past the minute after which the client gives up.
  while (tries < 63) {
    await page.clock.runFor(1000);
  }
  await page.getByText("The service can't be reached").waitFor();
  expect(await page.getByRole("region", { name: "Progress" }).innerText()).not.toMatch(/\d:\d\d/);

  await agent.call("ask_human", { question: "Which colour?" });
  await page.unrouteAll();
  await page.getByText("No answer came in time").waitFor();
  expect(await page.getByRole("img", { name: "Done" }).count()).toBe(0);
  await page.context().clearCookies();
  await page.getByText("Your session has ended").waitFor();
  await api.cancel(agent.run.id);
});

test("signing in while the service is unreachable doesn't blame the token", async () => {
  const page = await newPage();
  await page.goto(service.url);
  await page.route("**/v1/session", (route) => route.abort());
  await page.getByLabel("API token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await expect.poll(() => page.getByRole("alert").innerText()).toContain("can't be reached");
});

test("a model's text stays text, and a preview can't use the session", async () => {
  const project = await service.project();
  const hostile =
    '<img src=x onerror="document.title=1"> [link](javascript:alert(1)) ![leak](http://127.0.0.1/leak)';
  model.script([say(hostile), done(hostile)]);
  const page = await openStudio(service, `/projects/${project.id}`);
  await sendPrompt(page, "<b>bold</b>");
  await page.getByText("Nothing changed").waitFor();
  expect(await page.locator('.chat :is(img, b, a[href^="javascript"])').count()).toBe(0);
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await page.goto(project.previewUrl);
  const before = await service.api.projects();
  const outcome = await page.evaluate(async (url) => {
    await fetch(`${url}/v1/demo`, { method: "POST", mode: "no-cors", credentials: "include" }).catch(
      () => {},
    );
    return fetch(`${url}/v1/projects`, { credentials: "include" }).then(
      () => "read",
      () => "blocked",
    );
  }, service.url);
  expect(outcome).toBe("blocked");
  expect(await service.api.projects()).toEqual(before);
});

test("a run with 2,000 events draws only its latest steps, and earlier runs can be reached", async () => {
  const first = await service.scaffold({ prompt: "The very first" });
  const { projectId } = await api.cancel(first.run.id);
  for (let count = 0; count < 30; count += 1) {
    await api.cancel((await api.edit(projectId, { prompt: "Another", agent: "external" })).id);
  }
  model.script(
    Array.from({ length: 1000 }, (_, index) =>
      index % 2 ? use("auth_pattern") : use("Read", { file_path: "src/App.tsx" }),
    ),
    { status: 400 },
  );
  const run = await service.ended((await api.edit(projectId, { prompt: "A long run" })).id);
  expect((await service.events(run.id)).length).toBeGreaterThan(2000);
  const page = await openStudio(service, `/projects/${projectId}`);
  await button(page, "Show earlier steps (900)").waitFor();
  await expect.poll(() => page.locator(".step").count()).toBe(100);
  await button(page, "Show earlier messages").click();
  await page.locator(".prompt", { hasText: "The very first" }).waitFor();
});

test("on a phone the studio signs in and out, shows one pane at a time, and says that an approval waits", async () => {
  const project = await service.project();
  const page = await newPage({ viewport: { width: 390, height: 800 } });
  await page.goto(`${service.url}/signin?token=stale&project=${project.id}`);
  await page.getByText("That sign-in link doesn't work").waitFor();
  await page.getByLabel("API token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("not accepted").waitFor();
  await expectAccessible(page, "phone-sign-in");
  await page.getByLabel("API token").fill(TOKEN);
  await page.keyboard.press("Enter");

  await lineSays(page, /^Verified/);
  await expect.poll(() => page.locator("iframe").isVisible()).toBe(false);
  await tab(page, "Preview");
  await shows(page, "Hello");
  model.script(changeTo("Ahoy"));
  const run = await api.edit(project.id, { prompt: "Say Ahoy", supervised: true });
  await page.getByText("The agent is waiting for your approval").waitFor();
  await expectAccessible(page, "phone-preview");
  await tab(page, "Show me");
  await button(page, "Approve Enter").waitFor();
  await expectAccessible(page, "phone-chat");
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  const heights = await page
    .locator("button:visible")
    .evaluateAll((all) => all.map((one) => one.offsetHeight));
  expect(Math.min(...heights)).toBeGreaterThanOrEqual(44);
  await api.cancel(run.id);

  await tab(page, "Stagewright home");
  await button(page, "Sign out").click();
  await page.getByLabel("API token").waitFor();
});
