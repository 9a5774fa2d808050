import { unzipSync, zipSync } from "fflate";
import { expect, test } from "vitest";
import { git, startGitHost } from "../support/git.ts";
import { greeting } from "../support/mcp-agent.ts";
import { getByHost, startTestService } from "../support/service.ts";
import { appIn, button, expectAccessible, openStudio, shows, tab } from "../support/studio.ts";

const service = await startTestService();
const { api } = service;

const GREETING = "src/components/Greeting.tsx";
const editorOf = (page, path = GREETING) => page.getByRole("textbox", { name: `Contents of ${path}` });
const saved = (page) => page.getByText("Saved", { exact: true }).waitFor();

// Checking an app takes seconds, so the tests share one and start from its first commit.
const project = await service.project();
const { id } = project;

async function openWith(files, path, options = {}) {
  await api.restore(id, project.head);
  for (const [file, text] of Object.entries(files)) {
    await api.saveFile(id, file, text);
  }
  return openStudio(service, `/projects/${id}/${path}`, options);
}

async function typeAtEnd(page, text, path = GREETING) {
  await editorOf(page, path).click();
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.type(text);
}

test("unsaved code outlasts its tab, and saves in a row keep the cursor, the undo history and CRLF", async () => {
  const original = greeting("Hello").replaceAll("\n", "\r\n");
  const closed = await openWith({ [GREETING]: original }, `code?file=${GREETING}`);
  await typeAtEnd(closed, "// mine");
  const page = await closed.context().newPage();
  await closed.close();
  await page.goto(`${service.url}/projects/${id}/code`);
  await button(page.getByRole("navigation", { name: "Files", exact: true }), "Greeting.tsx unsaved").click();
  await page.getByText("// mine").waitFor();

  const typedOn = Promise.withResolvers();
  await page.route(/\?base=/, (route) => typedOn.promise.then(() => route.continue()));
  await typeAtEnd(page, " one");
  await page.keyboard.press("ControlOrMeta+s");
  await page.keyboard.type(" two");
  await page.keyboard.press("ControlOrMeta+s");
  typedOn.resolve();
  await saved(page);
  expect(await service.text(id, GREETING)).toBe(`${original}// mine one two`);

  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.type("// three");
  await page.keyboard.press("ControlOrMeta+s");
  await expect.poll(() => service.text(id, GREETING)).toBe(`${original}// mine one two\r\n  // three`);
  await saved(page);
  await page.keyboard.press("ControlOrMeta+z");
  await expect.poll(() => editorOf(page).innerText()).toMatch(/two\s*$/);
});

test("emptying a file while it is being saved stays as an unsaved edit", async () => {
  const page = await openWith({}, `code?file=${GREETING}`);
  const [sent, emptied] = [Promise.withResolvers(), Promise.withResolvers()];
  await page.route(/\?base=/, async (route) => {
    sent.resolve();
    await emptied.promise;
    await route.continue();
  });
  await typeAtEnd(page, "// mine");
  await page.keyboard.press("ControlOrMeta+s");
  await sent.promise;
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.press("Delete");
  emptied.resolve();
  await button(page, "Save").click();
  await expect.poll(() => service.text(id, GREETING)).toBe("");
});

test("a real conflict shows both sides, and both can be kept", async () => {
  const rest = "\n// a\n// b\n";
  const page = await openWith({ [GREETING]: greeting("Hello") + rest }, `code?file=${GREETING}`);
  await typeAtEnd(page, "// mine");
  await api.saveFile(id, GREETING, greeting("Theirs") + rest);
  await page.keyboard.press("ControlOrMeta+s");
  const conflict = page.getByRole("region", { name: "Conflict" });
  await expect.poll(() => conflict.innerText()).toMatch(/Theirs.*\/\/ mine/s);
  await expectAccessible(page, "conflict");
  await button(page, "Keep both").click();
  await saved(page);
  expect(await service.text(id, GREETING)).toBe(`${greeting("Theirs")}${rest}// mine`);
});

test("a type error shows in its line before a save, and a broken import after one, with Fix and Undo", async () => {
  const page = await openWith({}, `code?file=${GREETING}`);
  await typeAtEnd(page, 'import { gone } from "./missing"; gone();');
  await page
    .getByRole("list", { name: "Type errors" })
    .getByText(/missing/)
    .waitFor();
  await expect
    .poll(() => page.locator(".cm-lintRange-error").allInnerTexts())
    .toContainEqual(expect.stringContaining("import"));
  await page.keyboard.press("ControlOrMeta+s");
  const fault = page.getByRole("alert").filter({ hasText: "The app doesn't build" });
  await expect.poll(() => fault.innerText()).toMatch(/Undo.*Fix this.*Greeting\.tsx:4.*missing/s);
  expect(await page.getByText("Saved", { exact: true }).count()).toBe(0);
  await page.keyboard.press("ControlOrMeta+f");
  await page.getByRole("textbox", { name: "Find" }).waitFor();
  await expectAccessible(page, "code");
  await button(fault, "Undo").click();
  await fault.waitFor({ state: "detached" });
  await expect.poll(() => editorOf(page).innerText()).not.toContain("missing");
});

test("files are found, opened in tabs, made, renamed and deleted, and a protected one says why", async () => {
  const page = await openWith({}, "code");
  const openTabs = () =>
    page
      .locator(".file-tab > :first-child")
      .allInnerTexts()
      .then((names) => names.map((name) => name.trim()));
  await page.getByLabel("Search the project").fill("<H1>hello");
  await button(page, /<h1>Hello/).click();
  await editorOf(page).waitFor();
  await expect.poll(() => page.locator(".cm-activeLine").innerText()).toContain("Hello");
  await expect.poll(openTabs).toEqual(["App.tsx", "Greeting.tsx"]);
  await expectAccessible(page, "search");
  await page.getByLabel("Search the project").fill("");

  await typeAtEnd(page, "// unsaved");
  await button(page, "Rename this file").click();
  await page.getByLabel("Path").fill("src/pages/Welcome.tsx");
  await expectAccessible(page, "rename");
  await page.keyboard.press("Enter");
  await editorOf(page, "src/pages/Welcome.tsx").getByText("// unsaved").waitFor();
  expect(await service.text(id, "src/App.tsx")).toContain("@/pages/Welcome");

  await button(page, "New file").click();
  await page.getByLabel("Path").fill("./src/App.tsx");
  await page.keyboard.press("Enter");
  await page.getByText("src/App.tsx exists").waitFor();
  await page.getByLabel("Path").fill("src/notes.ts");
  await page.keyboard.press("Enter");
  await editorOf(page, "src/notes.ts").waitFor();
  await button(page, "Delete this file").click();
  await button(page, "Delete").click();
  await expect.poll(openTabs).toEqual(["App.tsx", "Welcome.tsx"]);
  await expect(api.file(id, "src/notes.ts")).rejects.toMatchObject({ status: 404 });

  await button(page, "package.json").click();
  await page.getByText("Protected. It lists the app's packages").waitFor();
});

const WITH_PAGES = {
  [GREETING]: `import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";
export function Greeting() {
  const [who, setWho] = useState("…");
  useEffect(() => void supabase.auth.getUser().then(({ data }) => setWho(data.user?.email ?? "nobody")), []);
  const join = () => supabase.auth.signUp({ email: \`me\${Date.now()}@example.com\`, password: "a-long-password" }).then(() => setWho("joined"));
  return <><h1>Signed in: {who}</h1><button type="button" onClick={join}>Join</button></>;
}`,
  "src/App.tsx": `import { Route, Routes } from "react-router";
import { Greeting } from "@/components/Greeting";
export default function App() {
  return <Routes><Route path="/" element={<Greeting />} /><Route path="/about" element={<h1>About us</h1>} /><Route path="/item/:id" element={<h1>An item</h1>} /></Routes>;
}`,
};

test("the preview goes to a typed address or a listed page, and switches between test users", async () => {
  const page = await openWith(WITH_PAGES, "preview");
  await page.getByLabel("Pages").selectOption("/about");
  await shows(page, "About us");
  await expect
    .poll(() => page.getByLabel("Pages").locator("option:not([hidden])").allTextContents())
    .toEqual(["/", "/about"]);
  await page.getByLabel("Address").fill("item/7");
  await page.keyboard.press("Enter");
  await shows(page, "An item");
  await page.getByLabel("Address").fill("//elsewhere.localhost/");
  await page.keyboard.press("Enter");
  await shows(page, "Signed in: nobody");

  await button(appIn(page), "Join").click();
  await shows(page, "joined");
  for (const [person, who] of [
    ["Ann", "ann@"],
    ["Ben", "ben@"],
    ["Ann", "ann@"],
    ["visitor", "nobody"],
    ["you", /me\d+@/],
  ]) {
    await page.getByLabel("View the app as").selectOption(person);
    await shows(page, who);
  }
  await expectAccessible(page, "preview");
});

test.each([true, false])(
  "a sign-in outlasts a reload and a run's stage (storage denied: %s)",
  async (isDenied) => {
    const page = await openWith(WITH_PAGES, "preview");
    if (isDenied) {
      await page.addInitScript(() => {
        if (window.parent !== window) {
          const get = () => {
            throw new DOMException("Access is denied for this document.", "SecurityError");
          };
          Object.defineProperty(window, "localStorage", { get, configurable: true });
        }
      });
      await page.reload();
    }
    await shows(page, "nobody");
    await button(appIn(page), "Join").click();
    await shows(page, "joined");
    await page.reload();
    await shows(page, /Signed in: me\d+@/);
    const agent = await service.edit(id);
    await agent.write({ [GREETING]: WITH_PAGES[GREETING].replace("Signed in", "Staged") });
    await shows(page, /Staged: me\d+@/);
    await api.cancel(agent.run.id);
  },
);

test("text that is clicked and changed in the preview becomes a checked commit, with no model", async () => {
  const page = await openWith({}, "preview");
  await shows(page, "Hello");
  await button(page, "Edit text").click();
  await appIn(page).getByText("Hello").click();
  await page.getByRole("textbox", { name: "Text" }).fill("Fish & <chips> {today}");
  await expectAccessible(page, "edit-text");
  await page.keyboard.press("Enter");
  await shows(page, "Fish & <chips> {today}");
  await page.getByText("The text is changed, and verified.").waitFor();
  expect(await api.commits(id, { limit: 1 })).toMatchObject([
    { runId: null, message: expect.stringContaining('Change "Hello" to') },
  ]);
  await button(page, "Publish").click();
  await page.getByText("Every check passed").waitFor();
});

test("Publish leads with the address and how far the site is behind, and a double click makes one deploy", async () => {
  const page = await openWith({ [GREETING]: greeting("One") }, "preview", {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const advisory = {
    package: "left-pad",
    severity: "high",
    title: "Prototype pollution",
    url: "https://example.com/a",
  };
  await page.route("**/advisories", (route) => route.fulfill({ json: { advisories: [advisory] } }));
  await button(page, "Publish").click();
  await button(page, "Publish here").dblclick();
  await page.getByText("Up to date").waitFor();
  const [deploy, ...others] = await api.deploys(id);
  expect(others).toEqual([]);
  await button(page, "Copy the address").click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(deploy.stableUrl);
  await expect
    .poll(() => page.getByRole("list", { name: "Deploys" }).innerText())
    .toMatch(/Edit src\/components\/Greeting\.tsx\s+just now/);

  await api.saveFile(id, GREETING, greeting("Two"));
  await page.getByText("1 change behind").waitFor();
  await page.getByText("No data is open to the public").waitFor();
  await expect
    .poll(() => page.getByRole("list", { name: "Before you publish" }).innerText())
    .toMatch(/wasn't tried after its latest change.*left-pad \(high\)/s);
  await expectAccessible(page, "publish");
  await button(page, "Update").click();
  await page.getByText("Up to date").waitFor();
});

test("an import's report offers a fix for a leak, and settings keep a remote in step", async () => {
  const page = await openStudio(service);
  await button(page, "Ask before each change").click();
  await button(page, "Import").click();
  await expectAccessible(page, "import");
  await api.restore(id, project.head);
  const files = unzipSync(await api.exportZip(id));
  files["supabase/migrations/20240101000000_notes.sql"] = Buffer.from(
    "create table public.notes (id int primary key, body text);\ngrant all on public.notes to anon;",
  );
  await page
    .getByLabel("From a zip")
    .setInputFiles({ name: "notes.zip", mimeType: "application/zip", buffer: Buffer.from(zipSync(files)) });
  const needs = page.getByRole("region", { name: "Needs you" });
  await needs.getByText(/notes/).first().waitFor({ timeout: 100_000 });
  await page.getByText("Notes was imported.").waitFor();
  await expectAccessible(page, "imported");
  await tab(page, "Open the project");
  await shows(page, "Hello");
  const asked = page.waitForRequest("**/edit");
  await button(needs, "Fix this").first().click();
  expect((await asked).postDataJSON()).toMatchObject({
    supervised: true,
    prompt: expect.stringContaining("leak"),
  });
  await page.getByText("No model is set up yet").waitFor();

  const host = await startGitHost("a-token-of-the-host");
  await tab(page, "Settings");
  const remote = page.getByRole("region", { name: "Remote" });
  await remote.getByLabel("Repository URL").fill(host.url);
  await remote.getByLabel("User name").fill("user");
  await remote.getByLabel("Access token").fill("a-token-of-the-host");
  await page.keyboard.press("Enter");
  await remote.getByText("in step just now").scrollIntoViewIfNeeded();
  expect(await git(host.dir, "show", `main:${GREETING}`)).toContain("Hello");
  await expectAccessible(page, "remote");
  await api.deleteProject((await api.projects()).projects[0].id);
});

test("a background server that crashes shows its exit status and output", async () => {
  const page = await openWith({}, "team");
  const agent = await service.edit(id, { profile: "team" });
  const command = `node -e 'require("http").createServer(() => { console.error("out of cheese"); process.exit(3) }).listen(5197)'`;
  const starting = agent.mustPass("execute_command", { command, background: true });
  await button(page, "Approve Enter").click();
  await starting;
  await api.cancel(agent.run.id);
  await getByHost((await api.servers(id))[0].url).catch(() => {});
  await page.getByText("Ended with exit status 3").waitFor();
  await expect
    .poll(() => page.getByRole("figure", { name: "Server output" }).innerText())
    .toContain("out of cheese");
  await expectAccessible(page, "tools");
  await button(page, "Dismiss").click();
  await page.getByText("Nothing is running").waitFor();
});

test("settings rename a project, give it instructions and variables, and delete it for good", async () => {
  const page = await openWith({}, "preview");
  await tab(page, "Settings");
  await page.getByLabel("Title").fill("Corner café");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Corner café" }).waitFor();
  await page.getByRole("textbox", { name: "Instructions" }).fill("Prices are in euros.");
  await button(page, "Save instructions").click();
  await saved(page);
  expect(await service.text(id, "AGENTS.md")).toBe("Prices are in euros.");
  await page.getByLabel("Name", { exact: true }).fill("not a name");
  await page.getByLabel("Value").fill("north");
  await page.keyboard.press("Enter");
  await page.getByText("Use letters, digits and _").waitFor();
  expect(await page.getByRole("main").innerText()).not.toMatch(/openapi|GET \//);
  await page.getByLabel("Name", { exact: true }).fill("VITE_REGION");
  await page.keyboard.press("Enter");
  await page.getByText("north").waitFor();
  await expectAccessible(page, "settings");

  await button(page, "Delete project").click();
  await page.getByText("Its published site goes too").waitFor();
  await expectAccessible(page, "delete");
  await button(page, "Delete").click();
  await page.getByText("No projects yet").waitFor();
  await page.goBack();
  await page.getByText("Deleted", { exact: true }).waitFor();
  await expectAccessible(page, "deleted");
});
