// @tags quick browser
import { describe, expect, test } from "vitest";
import { appWith, check, home, previewsForFile, signal, template } from "../preview/apps.ts";
import { sampleApp } from "../support/sample-app.ts";

const previews = previewsForFile({ browserPath: "/no/such/browser" });
const gate = (files) => check(previews, appWith(files));
const app = (code) => ({ "src/App.tsx": code });
const IMPORT = 'import { Home } from "./components/Home";\n';

describe("wiring", () => {
  test("rejects the placeholder, naming App.tsx", async () => {
    const { wiring } = await gate(app(template.tree.text("src/App.tsx")));
    expect(wiring.faults).toMatchObject([
      { file: "src/App.tsx", message: expect.stringContaining("placeholder") },
    ]);
  });

  test("doesn't count the UI kit as a component", async () => {
    const { text } = await gate({
      "src/components/Home.tsx": null,
      ...app('import { Button } from "@/components/ui/button";\nexport default () => <Button>Hi</Button>;'),
    });
    expect(text).toContain("No component exists");
  });

  test.each([
    ["an unused import", `${IMPORT}export default () => <p>Hi</p>;`],
    ["a comment", `// ${IMPORT}export default () => <p>{/* <Home /> */}Home</p>;`],
    ["a type", `${IMPORT}export default (_: { a?: typeof Home }) => <p>Hi</p>;`],
    ["dead code", `${IMPORT}const Old = () => <Home />;\nexport default () => <p>Hi</p>;`],
    [
      "a mention",
      `${IMPORT}export default function App() { void Home; return <p>{false && <Home />}Hi</p>; }`,
    ],
    [
      "a local of the same name",
      `${IMPORT}export default function App() { const Home = "p"; return <Home />; }`,
    ],
    [
      "a constant from a component's file",
      'import { TITLE } from "./components/Home";\nexport default () => <p>{TITLE}</p>;',
    ],
  ])("%s is not wiring", async (_, code) => {
    const { wiring } = await gate({
      ...app(code),
      ...home('export const TITLE = "a"; export const Home = () => <p />;'),
    });
    expect(wiring.faults[0]?.message).toContain("renders none of your components");
  });

  test.each([
    ["a barrel", 'import { Home } from "./components";\nexport default () => <Home />;'],
    ["a namespace", 'import * as all from "./components";\nexport default () => <all.Home />;'],
    ["a re-export", 'export { Home as default } from "./components/Home";'],
    [
      "a table",
      `${IMPORT}const pages = { Home };\nfunction App() { return <pages.Home />; }\nexport default App;`,
    ],
  ])("follows %s", async (_, code) => {
    const { text } = await gate({ ...app(code), "src/components/index.ts": 'export * from "./Home";' });
    expect(text).toContain("Checks passed: wiring");
  });
});

test("all faults come at once, each once, with file, line and the nearest name", async () => {
  const { text, passed } = await gate({
    "src/components/FormModal.tsx": "export const FormModal = () => <p />;",
    "src/index.css": '@import "tailwindcss";\n\n.a { @apply bg-nope; }',
    ...home(
      [
        'import { FormModal } from "./formModal";',
        'import { Gone } from "./Nowhere";',
        'import { Calender } from "lucide-react";',
        'import dayjs from "dayjs";',
        'import { Link } from "react-router-dom";',
        'import { readFile } from "node:fs";',
        'import { Buton } from "./ui/button";',
        'const count: number = "one";',
        `const key = "sb_secret_${"k3".repeat(12)}";`,
        "export const Home = () => <p>{[FormModal, Gone, Calender, dayjs, Link, readFile, Buton].length}</p>;",
      ].join("\r\n"),
    ),
  });
  expect(passed).toBe(false);
  const expected = [
    /FormModal\.tsx\? Letter case/,
    /Can't resolve/,
    /mean "Calendar"/,
    /npm_install/,
    /from "react-router"/,
    /Node\.js/,
    /mean "Button"/,
    /TS2322/,
    /secret/,
  ];
  for (const [index, cause] of expected.entries()) {
    const lines = text.split("\n").filter((line) => line.includes(`Home.tsx:${index + 1}:`));
    expect(lines, text).toEqual([expect.stringMatching(cause)]);
  }
  expect(text).toMatch(/src\/index\.css:3: .*bg-nope/);
  expect(text).not.toContain("k3k3");
});

test("a syntax error is reported as one, and not as missing wiring", async () => {
  const { text } = await gate(home("export function Home() {\n  return <h1>Home</h2>;\n}"));
  expect(text).toContain("Home.tsx:2: Syntax error");
  expect(text).not.toContain("No component");
});

test("without a browser the render check is skipped, with the fix", async () => {
  const { passed, render, text } = await gate(sampleApp(30));
  expect([passed, render.status]).toEqual([true, "skipped"]);
  expect(text).toContain("STAGEWRIGHT_BROWSER");
});

test("one app's files don't linger in the next one's type check", async () => {
  const uses = home("export const Home = () => <p>{shared}</p>;");
  expect((await gate({ ...uses, "src/shared.d.ts": "declare const shared: string;" })).types.status).toBe(
    "passed",
  );
  expect((await gate(uses)).types.status).toBe("failed");
});

test("code that crashes a parser fails its own check, and the next one passes", async () => {
  expect((await gate({ "src/deep.ts": `export const a = ${"!".repeat(400_000)}1;` })).types.status).toBe(
    "skipped",
  );
  expect((await gate({ "src/deep.ts": `export const a = ${"[".repeat(9000)}` })).text).toMatch(
    /deep\.ts:1: Brackets nest/,
  );
  expect((await gate({})).passed).toBe(true);
});

test("an abort rejects with its reason, and later checks work", async () => {
  const controller = new AbortController();
  const onResult = () => controller.abort(new Error("time is up"));
  await expect(
    previews.verify(appWith(sampleApp(200)), { signal: controller.signal, onResult }),
  ).rejects.toThrow("time is up");
  expect((await previews.verify(appWith(sampleApp(9)), { signal })).passed).toBe(true);
});
