import { afterAll, expect, test, vi } from "vitest";
import { newPage } from "../support/browser.ts";
import { done, say, startFakeAnthropic, use, writes } from "../support/fake-anthropic.ts";
import { greeting, smallApp } from "../support/mcp-agent.ts";
import { startTestService, TOKEN } from "../support/service.ts";
import { appIn, button, expectAccessible, openStudio, sendPrompt } from "../support/studio.ts";

const model = await startFakeAnthropic();
const service = await startTestService(model.env);
afterAll(() => model.close());

const GREETING = "src/components/Greeting.tsx";
const shows = (page, name) => appIn(page).getByRole("heading", { name }).waitFor();
const firstPrompt = () => JSON.stringify(model.requests[0].messages);
const changeTo = (text) => [...writes({ [GREETING]: greeting(text) }), done(`Say ${text}`)];

test("a prompt, a question, a preview, an edit and a restore", async () => {
  model.script(
    [
      say("First, **one** question."),
      use("ask_human", { question: "Which greeting?", choices: ["Hello", "Howdy"] }),
    ],
    [...writes(smallApp("Howdy")), done("Say Howdy")],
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
  await page.getByText("Verified and committed").waitFor();
  await shows(page, "Howdy");
  expect(model.requests).toHaveLength(2);
  expect(await page.getByRole("list", { name: "Gates" }).innerText()).toContain("render");

  model.script([
    use("Edit", { file_path: GREETING, old_string: "Howdy", new_string: "Ahoy" }),
    done("Say Ahoy"),
  ]);
  await sendPrompt(page, "Make it nautical");
  await page.getByText("Verified and committed").nth(1).waitFor();
  await shows(page, "Ahoy");
  await page.locator("summary", { hasText: "Edit" }).click();
  expect(await page.locator(".diff-line.added").innerText()).toContain("Ahoy");
  await expectAccessible(page, "project");

  await page.getByRole("link", { name: "History" }).click();
  await page.locator(".detail .diff-line.removed").waitFor();
  await expectAccessible(page, "history");
  await button(page, /Say Howdy/).click();
  await button(page, "App").click();
  await page.frameLocator('iframe[title="Preview of this commit"]').getByText("Howdy").waitFor();
  await button(page, "Restore").click();
  await page.getByText("The code is back").waitFor();
  await page.getByRole("link", { name: "Preview" }).click();
  await shows(page, "Howdy");

  await button(page, "Export").click();
  await expectAccessible(page, "export");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Stagewright home" }).click();
  await page.waitForFunction(() => document.querySelector(".thumbnail img")?.naturalWidth > 0);
  await button(page, "Import").click();
  await expectAccessible(page, "import");
});

test("Escape rejects a change and the agent is told, and Enter approves one", async () => {
  const project = await service.project();
  model.script(writes({ [GREETING]: greeting("Unwanted") }), changeTo("Wanted"));
  const page = await openStudio(service, `/projects/${project.id}`);
  await button(page, "Ask before each change").click();
  await sendPrompt(page, "Change the greeting");

  const approval = page.getByRole("region", { name: "Approval" });
  await approval.getByText("Unwanted").waitFor();
  expect(await approval.innerText()).toContain(GREETING);
  await expectAccessible(page, "approval");
  await page.keyboard.press("Escape");
  await approval.getByText("<h1>Wanted").waitFor();
  await page.keyboard.press("Enter");
  await shows(page, "Wanted");
  expect(JSON.stringify(model.requests[1].messages.at(-1))).toContain("rejected");
});

test("the preview follows the stage, and a stopped run can be continued", async () => {
  const project = await service.project();
  model.script(writes({ [GREETING]: greeting("Half done") }), { blocks: [], hang: true });
  const page = await openStudio(service, `/projects/${project.id}`);
  await sendPrompt(page, "Change the greeting");
  await shows(page, "Half done");
  await button(page, "Phone width").click();
  expect((await page.locator("iframe").boundingBox()).width).toBe(390);

  await button(page, "Stop").click();
  await shows(page, "Hello");
  model.script([done("Finish it")]);
  await button(page.getByRole("region", { name: "Progress" }), "Continue").click();
  await page.getByText("Finish it", { exact: true }).last().waitFor();
  await shows(page, "Half done");
});

test("a plan with an image changes nothing, and one click builds it", async () => {
  const project = await service.project();
  model.script([done("1. Say **Planned**")]);
  const page = await openStudio(service, `/projects/${project.id}`);
  await button(page, "Plan").click();
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "sketch.png", mimeType: "image/png", buffer: await page.screenshot() });
  await page.getByAltText("sketch.png").waitFor();
  await sendPrompt(page, "Plan a change like this");
  await button(page, "Build this plan").waitFor();
  expect(firstPrompt()).toContain("image/webp");
  expect((await service.api.project(project.id)).head).toBe(project.head);

  model.script(changeTo("Planned"));
  await button(page, "Build this plan").click();
  await page.getByText("Verified and committed").last().waitFor();
  await shows(page, "Planned");
  expect(firstPrompt()).toContain("Build this plan");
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

test("a runtime error offers a fix with its source line, and a picked element points at its own", async () => {
  const component = [
    "export function Greeting() {",
    "  function explode() {",
    '    throw new Error("Boom");',
    "  }",
    '  return <button type="button" onClick={explode}>Press</button>;',
    "}",
  ];
  const project = await service.project({ ...smallApp(), [GREETING]: component.join("\n") });
  const page = await openStudio(service, `/projects/${project.id}`);
  await button(appIn(page), "Press").click();
  model.script([done("Nothing to do")]);
  await button(page, "Fix this").click();
  await page.getByText("Nothing changed").waitFor();
  expect(firstPrompt()).toMatch(/Boom.*src\/components\/Greeting\.tsx:3/);

  await button(page, "Select an element").click();
  await button(appIn(page), "Press").click();
  await page.getByText(`${GREETING}:5`).waitFor();
  model.script([done("Nothing to do")]);
  await sendPrompt(page, "Make this larger");
  await vi.waitFor(() => expect(firstPrompt()).toMatch(/Make this larger.*Greeting\.tsx:5/), {
    timeout: 20_000,
  });
});

test("a save in the editor is a commit that keeps CRLF, and an unsaved edit survives a reload", async () => {
  const project = await service.project({
    ...smallApp(),
    [GREETING]: greeting("Hello").replaceAll("\n", "\r\n"),
  });
  const page = await openStudio(service, `/projects/${project.id}/code`);
  await page.getByRole("navigation", { name: "Files" }).locator("summary", { hasText: "components" }).click();
  await button(page, "Greeting.tsx").click();
  await page.getByRole("textbox", { name: `Contents of ${GREETING}` }).click();
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.type("// mine");
  await page.reload();
  await page.getByText("// mine").waitFor();
  await expectAccessible(page, "code");
  await page.keyboard.press("ControlOrMeta+s");
  await page.getByText(/^Committed as/).waitFor();
  expect(await service.text(project.id, GREETING)).toBe(
    `${greeting("Hello").replaceAll("\n", "\r\n")}// mine`,
  );
});

test("emptying a file while it is being saved stays as an unsaved edit", async () => {
  const project = await service.project();
  const page = await openStudio(service, `/projects/${project.id}/code?file=${GREETING}`);
  const editor = page.getByRole("textbox", { name: `Contents of ${GREETING}` });
  const emptied = Promise.withResolvers();
  await page.route(/\?base=/, (route) => emptied.promise.then(() => route.continue()));
  await editor.click();
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.type("// mine");
  await page.keyboard.press("ControlOrMeta+s");
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.press("Delete");
  emptied.resolve();
  await button(page, "Save").click({ timeout: 10_000 });
  await vi.waitFor(async () => expect(await service.text(project.id, GREETING)).toBe(""), {
    timeout: 20_000,
  });
});

test("signing in while the service is unreachable doesn't blame the token", async () => {
  const page = await newPage();
  await page.goto(service.url);
  await page.route("**/v1/session", (route) => route.abort());
  await page.getByLabel("API token").fill(TOKEN);
  await page.keyboard.press("Enter");
  expect(await page.getByRole("alert").innerText()).toContain("can't be reached");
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

test("a run with 2,000 events draws only its latest steps", async () => {
  model.script(
    Array.from({ length: 1000 }, () => use("auth_pattern")),
    { status: 400 },
  );
  const run = await service.ended((await service.api.scaffold({ prompt: "A long run" })).id);
  expect((await service.events(run.id)).length).toBeGreaterThan(2000);
  const page = await openStudio(service, `/projects/${run.projectId}`);
  await button(page, "Show earlier steps (900)").waitFor();
  expect(await page.locator(".tool-card").count()).toBe(100);
});

test("on a phone the studio signs in by token and shows one pane at a time", async () => {
  const project = await service.project();
  const page = await newPage({ viewport: { width: 390, height: 800 } });
  await page.goto(`${service.url}/projects/${project.id}`);
  await page.getByLabel("API token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("not accepted").waitFor();
  await expectAccessible(page, "phone-sign-in");
  await page.getByLabel("API token").fill(TOKEN);
  await page.keyboard.press("Enter");

  await page.getByText("Verified and committed").waitFor();
  expect(await page.locator("iframe").isVisible()).toBe(false);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await expectAccessible(page, "phone-chat");
  await page.getByRole("link", { name: "Preview" }).click();
  await shows(page, "Hello");
  await page.goto(`${service.url}/projects/missing`);
  await page.getByText('There is no project "missing"').waitFor();
});
