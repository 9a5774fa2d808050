import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { newPage } from "../support/browser.ts";
import { scratchDir } from "../support/folders.ts";
import { writeFiles } from "../support/git.ts";
import { zipOf } from "../support/imports.ts";
import { startTestService } from "../support/service.ts";

const service = await startTestService();
const { api } = service;

const foreignApp = {
  "package.json": `\uFEFF${JSON.stringify({ name: "cafe-menu", dependencies: { react: "^19.0.0", "react-dom": "^19.0.0", zustand: "^5.0.0" }, devDependencies: { vite: "^6.0.0" } })}`,
  "index.html":
    '<!doctype html>\r\n<div id="app"></div>\r\n<script type="module" src="/src/start.jsx"></script>\r\n',
  "src/start.jsx":
    'import { createRoot } from "react-dom/client";\r\nimport App from "./App";\r\ncreateRoot(document.getElementById("app")).render(<App />);\r\n',
  "src/App.jsx": 'import Menu from "./Café";\r\nexport default () => <Menu />;\r\n',
  "src/Café.jsx":
    'import { create } from "zustand";\r\nconst useMenu = create(() => ({ dish: "Crêpes" }));\r\nexport default () => <h1>{useMenu().dish}</h1>;\r\n',
};

test("a zip as people have it imports whole, says what was left out, previews and can be edited", async () => {
  const clutter = {
    ".bolt/config.json": "{}",
    "bun.lockb": "\0",
    ".env": "SECRET=1",
    ".ENV.local": "SECRET=2",
    "node_modules/a/package.json": "{}",
    "node_modules/a/index.js": "",
    "src/link": [Buffer.from("../.."), { os: 3, attrs: 0o120777 << 16 }],
  };
  const wrapped = Object.entries({ ...foreignApp, ...clutter, ".env.example": "SECRET=" }).map(
    ([path, content]) => [`my-cafe/${path.normalize("NFD")}`, content],
  );
  const project = await api.importZip(
    zipOf({ ...Object.fromEntries(wrapped), "__MACOSX/my-cafe/._package.json": "\0" }),
  );

  expect(project).toMatchObject({ title: "My cafe", template: "vite-react" });
  expect((await api.files(project.id)).map((file) => file.path).sort()).toEqual(
    [".env.example", ...Object.keys(foreignApp)].sort(),
  );
  expect(project.leftOut.map(({ path }) => path)).toEqual([
    ".bolt",
    "bun.lockb",
    ".env",
    ".ENV.local",
    "node_modules",
    "src/link",
    "__MACOSX",
  ]);

  const page = await newPage();
  await page.goto(project.previewUrl, { timeout: 100_000 });
  await page.getByRole("heading", { name: "Crêpes" }).waitFor();
  const agent = await service.edit(project.id);
  await agent.mustPass("Edit", { file_path: "src/Café.jsx", old_string: "Crêpes", new_string: "Galettes" });
  await agent.done();
  expect(await service.text(project.id, "src/Café.jsx")).toBe(
    foreignApp["src/Café.jsx"].replace("Crêpes", "Galettes"),
  );
});

test("a zip with Windows separators imports the same files", async () => {
  const backslashed = Object.entries(foreignApp).map(([path, content]) => [
    path.replaceAll("/", "\\"),
    content,
  ]);
  const project = await api.importZip(zipOf(Object.fromEntries(backslashed), "app\\"));
  expect((await api.files(project.id)).map((file) => file.path).sort()).toEqual(
    Object.keys(foreignApp).sort(),
  );
});

test("a sample file with a made-up key is left out, and a root entry or a local password is no fault", async () => {
  const extra = {
    "/": "",
    ".env.example": `KEY=sk_test_${"x".repeat(24)}`,
    "db.js": '"postgres://me:mine@localhost/app"',
  };
  expect((await api.importZip(zipOf({ ...foreignApp, ...extra }))).leftOut).toMatchObject([
    { path: ".env.example" },
  ]);
});

function understated(zip) {
  const bytes = Buffer.from(zip);
  bytes.writeUInt32LE(10, bytes.lastIndexOf("PK\x01\x02") + 24);
  return bytes;
}

test.each([
  ["an entry that climbs out", () => zipOf({ ...foreignApp, "../out.txt": "" }), 400, /outside/],
  ["an absolute entry", () => zipOf({ ...foreignApp, "/out.txt": "" }), 400, /outside/],
  [
    "a file that inflates past the limit",
    () => zipOf({ ...foreignApp, "big.txt": Buffer.alloc(21 * 2 ** 20) }),
    413,
    /20 MiB/,
  ],
  [
    "a file that lies about its size",
    () => understated(zipOf({ ...foreignApp, "big.txt": Buffer.alloc(2 ** 20) })),
    400,
    /can't be read/,
  ],
  ["no zip at all", () => Buffer.from("hello"), 400, /can't be read/],
  ["no app", () => zipOf({ "package.json": "{}" }), 400, /No app was found/],
  [
    "a key in the source",
    () => zipOf({ ...foreignApp, "src/key.js": `\n"sb_secret_${"a1".repeat(12)}"` }),
    400,
    /src\/key\.js:2/,
  ],
])("an import with %s is refused and stores nothing", async (_, make, status, message) => {
  const before = await api.projects();
  await expect(api.importZip(make())).rejects.toMatchObject({
    status,
    message: expect.stringMatching(message),
  });
  expect(await api.projects()).toEqual(before);
});

test("an export builds as it is", { timeout: 300_000 }, async () => {
  const files = unzipSync(await api.exportZip((await service.project()).id));
  expect(Buffer.from(files[".env"]).toString()).toMatch(/^VITE_SUPABASE_URL=http/m);
  const cwd = scratchDir();
  writeFiles(cwd, files);
  await promisify(execFile)("npm", ["install", "--prefer-offline", "--no-audit"], { cwd });
  await promisify(execFile)("npm", ["run", "build"], { cwd });
  expect(existsSync(join(cwd, "dist/index.html"))).toBe(true);
});
