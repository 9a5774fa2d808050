import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { appWith, home } from "../preview/apps.ts";
import { repoRoot, scratchDir, sharedCacheDir } from "../support/folders.ts";

const folder = scratchDir();
const page = (label, handler) =>
  home(`export const Home = () => <button onClick={() => ${handler}}>{"${label}"}</button>;`);

function write(files, root = folder) {
  for (const [path, content] of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

async function check(args, env = {}) {
  const settings = { STAGEWRIGHT_CACHE_DIR: sharedCacheDir, STAGEWRIGHT_INSTALL_MISSING: "false", ...env };
  const options = { cwd: folder, env: { ...process.env, ...settings } };
  const running = promisify(execFile)(
    process.execPath,
    [join(repoRoot, "src/cli/main.ts"), "check", ...args],
    options,
  );
  const { code = 0, stdout, stderr } = await running.catch((error) => error);
  return { code, stdout, stderr };
}

write(appWith(page("Go", "alert(1)")).tree.files);
for (const args of [
  ["init", "-q"],
  ["add", "."],
  ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start"],
]) {
  execFileSync("git", args, { cwd: folder });
}

test("a sound folder is verified, and a fault since the base exits 1, with its steps and picture as text in the report", async () => {
  const sound = await check(["--json", "--map", "map.json"]);
  expect(JSON.parse(sound.stdout), sound.stderr).toMatchObject({
    verdict: "verified",
    coverage: { pages: { ran: 1, total: 1 } },
  });
  expect(sound.code).toBe(0);

  write(Object.entries(page("<script>Go", "JSON.parse('null').name")));
  const broken = await check([".", "--base", "HEAD", "--map", "map.json"]);
  expect(broken).toMatchObject({ code: 1, stdout: expect.stringContaining("src/components/Home.tsx:1") });
  expect(broken.stderr, "the kept map stands for the base").not.toContain("Using the app as it is");
  const report = readFileSync(join(folder, "stagewright-check.html"), "utf8");
  expect(report).toContain("Click &quot;&lt;script&gt;Go&quot;");
  expect(report).toContain("data:image/jpeg");
  expect(report).not.toContain("<script");
});

test.each([
  [["nowhere"], "is no folder"],
  [["src"], "No app was found"],
  [["--base", "no-such-branch"], "--base no-such-branch can't be read"],
])("%j is bad usage", async (args, cause) => {
  expect(await check(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test("an app isn't blamed for policies that only its dashboard has", async () => {
  const other = scratchDir();
  const files = {
    "package.json": JSON.stringify({
      dependencies: JSON.parse(appWith().tree.text("package.json")).dependencies,
      devDependencies: JSON.parse(appWith().tree.text("package.json")).devDependencies,
    }),
    "index.html": '<script type="module" src="/src/main.js"></script><button>Ask</button>',
    "src/integrations/supabase/types.ts": `export type Database = { public: { Tables: {
      questions: { Row: { id: string; text: string }; Insert: { id?: string; text: string } } } } }`,
    "src/main.js": `import { createClient } from "@supabase/supabase-js";
const supabase = createClient(import.meta.env.VITE_SUPABASE_URL, import.meta.env.VITE_SUPABASE_ANON_KEY);
document.querySelector("button").onclick = async () => {
  await supabase.from("questions").insert({ text: "Why?" });
};`,
  };
  write(Object.entries(files), other);
  const { code, stdout, stderr } = await check([other, "--json"]);
  expect({ code, ...JSON.parse(stdout) }, stdout + stderr).toMatchObject({
    code: 0,
    coverage: { dataCalls: { ran: 1, total: 1 } },
    gaps: expect.arrayContaining([
      { kind: "not_reached", message: expect.stringContaining("No migration has the policies of questions") },
    ]),
  });
});

test("with no browser the app is not judged", async () => {
  const blind = await check([], { STAGEWRIGHT_BROWSER: "/no/such/chromium" });
  expect(blind).toMatchObject({ code: 3, stdout: expect.stringContaining("No browser was found") });
});
