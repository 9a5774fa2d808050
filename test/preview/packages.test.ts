import { expect, onTestFinished, test } from "vitest";
import { npm } from "../../src/preview/packages/npm.ts";
import { Tree } from "../../src/projects/tree.ts";
import { scratchDir } from "../support/folders.ts";
import {
  appWith,
  check,
  expectSound,
  get,
  home,
  newPreviews,
  previewsForFile,
  signal,
  template,
  withDependencies,
} from "./apps.ts";

const previews = previewsForFile();

const POPULAR = withDependencies({
  "@fontsource/inter": "^5",
  "@radix-ui/react-switch": "^1",
  "date-fns": "^4",
  "framer-motion": "^12",
  recharts: "^3",
  zustand: "^5",
});

test("new packages run on one React, with subpaths, stylesheets and fonts", async () => {
  const app = appWith({
    ...POPULAR,
    ...home(`import "@fontsource/inter/400.css";
import * as Switch from "@radix-ui/react-switch";
import { format } from "date-fns";
import { fr } from "date-fns/locale/fr";
import { motion } from "framer-motion";
import { Bar, BarChart } from "recharts";
import { create } from "zustand";
import { persist } from "zustand/middleware";
const useCount = create(persist(() => ({ n: 3 }), { name: "count" }));
document.fonts.load("1em Inter").then((fonts) => console.log(format(new Date(2020, 1), "MMMM", { locale: fr }), fonts.length));
export const Home = () => (
  <motion.main animate={{ opacity: 1 }}>
    <Switch.Root><Switch.Thumb /></Switch.Root>
    <BarChart width={200} height={100} data={[useCount()]}><Bar dataKey="n" /></BarChart>
  </motion.main>
);`),
  });
  await previews.preparePackages(app, signal);
  await expectSound(previews, app);
  expect((await previews.consoleLogs(app)).map(({ text }) => text)).toEqual(["février 1"]);
});

test("a new package's types are checked, and a wrong subpath is named", async () => {
  const code =
    'import { addDays } from "date-fns";\nimport "zustand/nope";\nexport const Home = () => <p>{String(addDays(0, "1"))}</p>;';
  const { text } = await check(previews, appWith({ ...POPULAR, ...home(code) }));
  expect(text).toMatch(/Home\.tsx:2: Can't resolve "zustand\/nope"/);
  expect(text).toMatch(/Home\.tsx:3: .*TS2345/);
});

test.each([
  ["a Node-only package", { "graceful-fs": "^4" }, /"graceful-fs" can't run in a browser/],
  [
    "a version that doesn't exist",
    { zustand: "^999.0.0" },
    /Installing zustand failed: .*No matching version/,
  ],
  ["a git dependency", { zustand: "git+file:///nowhere" }, /Only registry versions/],
  ["a path", { zustand: "file:../nowhere" }, /Only registry versions/],
  ["an archive", { zustand: "1.0.0-a.tgz" }, /Only registry versions/],
])("%s gets a clear error", async (_, dependencies, cause) => {
  await expect(previews.preparePackages(appWith(withDependencies(dependencies)), signal)).rejects.toThrow(
    cause,
  );
});

test("with no sandbox, an imported project works with its own entry, React, aliases and Tailwind 3 theme", async () => {
  const tree = new Tree().with({
    "package.json": JSON.stringify({
      dependencies: { react: "^18.3.1", "react-dom": "^18.3.1", "react-router-dom": "^6" },
      devDependencies: { vite: "^5", tailwindcss: "^3", eslint: "^9" },
    }),
    "tsconfig.json": '{ // aliases\n "compilerOptions": { "paths": { "~/*": ["./src/*"], } } }',
    "tailwind.config.js":
      'export default { theme: { extend: { colors: { brand: "#123456" } } }, plugins: [require("x")] };',
    "index.html":
      "<!doctype html><body><div id=app></div><script type='module' src='src/start.jsx'></script></body>",
    "src/app.css": "@tailwind base;\n@tailwind components;\n@tailwind utilities;\nh1 { @apply text-brand; }",
    "src/start.jsx": `import React from "react";
import ReactDOM from "react-dom/client";
import { BrowserRouter, Route, Routes } from "react-router-dom";
import "~/app.css";
console.log(React.version);
ReactDOM.createRoot(document.getElementById("app")).render(
  <BrowserRouter><Routes><Route path="/" element={<h1>Old</h1>} /></Routes></BrowserRouter>,
);`,
  });
  const app = { projectId: "imported", template, tree };
  const previews = newPreviews();
  previews.sandbox.check = async () => ({ available: false, fix: "Install bubblewrap." });
  onTestFinished(() => previews.close());
  expect(await check(previews, app)).toMatchObject({
    passed: true,
    verified: false,
    text: expect.stringContaining("built without its own tools"),
  });
  expect((await previews.consoleLogs(app))[0].text).toMatch(/^18\./);
  expect(await (await get(previews, app, "/_stagewright/app.css")).text()).toContain("#123456");
});

test("a version that the registry lacks fails the change that adds it, and leaves later ones unverified", async () => {
  const broken = appWith(withDependencies({ zustand: "^999.0.0" }));
  const added = await check(previews, broken, { base: appWith({}).tree });
  expect(added).toMatchObject({ passed: false, imports: { faults: [{ file: "package.json" }] } });

  const edited = { ...broken, tree: broken.tree.with(home("export const Home = () => <p>Edited</p>;")) };
  const later = await check(previews, edited, { base: broken.tree });
  expect(later).toMatchObject({ passed: true, verified: false, render: { status: "skipped" } });
  expect(later.text).toMatch(/before this change remain: 1\. package\.json: Installing zustand failed/);
});

test("a package that needs one from git is refused in words that name the cause", async () => {
  const options = { dir: scratchDir(), what: "the packages", env: {}, signal };
  await expect(npm(["install", "git+file:///nowhere"], options)).rejects.toThrow("needs a package from git");
});
