import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { reasonsForOwnTools } from "../../src/preview/own-tools/reasons.ts";
import { markSources } from "../../src/preview/own-tools/source-marks.ts";
import { ownPackages } from "../../src/preview/packages/own-packages.ts";
import { Tree } from "../../src/projects/tree.ts";
import { scratchDir } from "../support/folders.ts";
import { writeFiles } from "../support/git.ts";
import { importCases } from "../support/imports.ts";
import { appWith, check, get, previewsForFile, signal, template } from "./apps.ts";

const previews = previewsForFile();
const caseWith = (id, files = {}) => ({
  projectId: id,
  template,
  tree: new Tree().with({ ...importCases.get(id).files, ...files }),
});

test.each([
  [{}, []],
  [
    {
      "vite.config.js":
        'import react from "@vitejs/plugin-react-swc"; // see: svgr\nexport default { server: { port: 1 }, resolve: { alias: { "@": "./src" } } };',
    },
    [],
  ],
  [{ "vite.config.js": 'import svgr from "vite-plugin-svgr";' }, ["vite-plugin-svgr"]],
  [
    { "vite.config.js": 'export default { resolve: { alias: { "~": "./src" } } };' },
    ["the settings in vite.config.js"],
  ],
  [
    { "postcss.config.js": 'export default { plugins: { "postcss-nested": {} } };' },
    ["the settings in postcss.config.js"],
  ],
  [{ "src/a.scss": "" }, ["Sass, Less or Stylus"]],
  [{ "src/a.css": '@import "tailwindcss";\n@plugin "daisyui";' }, ["Tailwind plugins"]],
])("a React app with %j needs its own tools for %j", (files, reasons) => {
  expect(reasonsForOwnTools(caseWith("own-env-variable", files))).toEqual(reasons);
});

test("the template's own apps stay on the fast path", () => {
  expect(reasonsForOwnTools(appWith({ "src/a.scss": "" }))).toEqual([]);
});

describe("an app's own packages", () => {
  const manifest = {
    dependencies: { clsx: "latest", xlsx: "http://127.0.0.1:1/xlsx.tgz" },
    devDependencies: { eslint: "^9", vitest: "^3" },
  };
  const packagesWith = (files) =>
    ownPackages({ template, tree: new Tree().with({ "package.json": JSON.stringify(manifest), ...files }) });

  test("leave out linters and testers, unless a build config imports one", () => {
    const { dependencies, refused } = packagesWith({ "vite.config.ts": 'import "vitest/config";' });
    expect([Object.keys(dependencies), refused]).toEqual([["vitest", "clsx"], ["xlsx"]]);
  });

  test("keep the version that npm locked for a tag, also under an alias", () => {
    const dependencies = { clsx: "latest", old: "npm:@scope/other@rc", zod: "^3", fresh: "next" };
    const packages = Object.fromEntries(
      ["clsx", "old", "zod"].map((name) => [`node_modules/${name}`, { version: "3.0.1" }]),
    );
    const wanted = packagesWith({
      "package.json": JSON.stringify({ dependencies }),
      "package-lock.json": JSON.stringify({ packages }),
    });
    expect(wanted.dependencies).toEqual({
      clsx: "3.0.1",
      old: "npm:@scope/other@3.0.1",
      zod: "^3",
      fresh: "next",
    });
  });

  test.each([
    [
      "pnpm-lock.yaml",
      "importers:\n  .:\n    dependencies:\n      clsx:\n        version: 1.2.1(react@18.0.0)\n",
    ],
    ["bun.lock", '{ "packages": { "clsx": ["clsx@1.2.1", "", {}], } }'],
    ["yarn.lock", 'clsx@latest:\r\n  version "1.2.1"\r\n'],
  ])("have the versions of %s", (name, text) => {
    expect(packagesWith({ [name]: text }).dependencies.clsx).toBe("1.2.1");
  });

  test.each([
    [
      "pnpm-lock.yaml",
      "packages:\r\n  clsx@1.2.1:\r\n  '@a/b@1.0.0':\r\n  '@a/b@2.0.0(c@1.0.0)': {}\r\n  d@file:d:\r\n",
    ],
    ["yarn.lock", '"@a/b@^1":\n  version "1.0.0"\n"@a/b@^2":\n  version "2.0.0"\n'],
  ])("keep the indirect versions of %s, the newest first", (name, text) => {
    expect(Object.entries(packagesWith({ [name]: text }).pins)).toEqual([
      ["@a/b@2.0.0", "2.0.0"],
      ["@a/b@1.0.0", "1.0.0"],
    ]);
  });

  test("come from no address that a lockfile names", () => {
    const packages = {
      "node_modules/clsx": { version: "1.2.1", resolved: "http://127.0.0.1:1/clsx/-/clsx-1.2.1.tgz" },
      "node_modules/xlsx": { version: "1.0.0", resolved: "http://127.0.0.1:1/xlsx.tgz" },
      "../out": { version: "1.0.0" },
    };
    expect(packagesWith({ "package-lock.json": JSON.stringify({ packages }) }).lockfile.packages).toEqual({
      "node_modules/clsx": { version: "1.2.1" },
    });
  });
});

test("markup notes its lines, and scripts and other renderers' elements are left alone", async () => {
  const files = new Map([
    ["src/A.vue", Buffer.from('<script>"<p>"</script>\n<template><p>é</p></template>')],
    ["app/b.jsx", Buffer.from('"é";\n<div><mesh /></div>;')],
  ]);
  expect(await markSources({ files, marking: "attributes" })).toEqual({
    "src/A.vue": '<script>"<p>"</script>\n<template><p data-stagewright-source=src/A.vue:2 >é</p></template>',
    "app/b.jsx": '"é";\n<div data-stagewright-source="app/b.jsx:2"><mesh /></div>;',
  });
});

describe("an app's own Vite", () => {
  const withApp = (code, files = {}) => caseWith("tailwind3-changed-look", { "src/App.jsx": code, ...files });

  test("gives a thrown error and each element their source lines, and serves no source map", async () => {
    const app = withApp(`const at = new WeakMap();
globalThis.__stagewrightSources = at;
export default function App() {
  const heading = <h1>Seeds</h1>;
  console.log(JSON.stringify(at.get(heading.props)));
  throw new Error("No seeds");
}`);
    expect((await check(previews, app)).render.faults[0]).toMatchObject({ file: "src/App.jsx", line: 6 });
    expect((await previews.consoleLogs(app))[0].text).toBe('{"fileName":"src/App.jsx","lineNumber":4}');
    const [script] = /\/assets\/index[^"]+\.js/.exec(await (await get(previews, app, "/")).text());
    expect((await get(previews, app, `${script}.map`)).status).toBe(404);
  });

  test("names the file and line of what doesn't build, and builds again once it is mended", async () => {
    const faultOf = async (app) => {
      const { faults, outline } = await previews.build(app, signal);
      return [...outline.importFaults, ...faults];
    };
    expect(
      await faultOf(withApp('\nimport Missing from "./Missing";\nexport default Missing;')),
    ).toMatchObject([{ file: "src/App.jsx", line: 2 }]);
    const sound = "export default () => <h1>Seeds</h1>;";
    expect(
      await faultOf(withApp(sound, { "src/index.css": "@tailwind base;\nh1 { @apply text-nothing; }" })),
    ).toMatchObject([{ file: "src/index.css", line: 2, message: expect.stringContaining("text-nothing") }]);
    expect(await faultOf(withApp(sound))).toEqual([]);
  });

  test("finds the classes in a package that Tailwind's config names by its path", async () => {
    const config =
      'module.exports = { content: ["./node_modules/tailwindcss-animate/README.md"], plugins: [require("tailwindcss-animate")] };';
    const app = withApp("export default () => null;", { "tailwind.config.cjs": config });
    const [stylesheet] = /\/assets\/[^"]+\.css/.exec(await (await get(previews, app, "/")).text());
    expect(await (await get(previews, app, stylesheet)).text()).toContain(".zoom-in");
  });

  test("bundles of a large collection only what the app takes, unless it takes all", async () => {
    const manifest = JSON.parse(importCases.get("tailwind3-changed-look").files["package.json"]);
    const dependencies = { ...manifest.dependencies, "date-fns": "^4" };
    const sizeWith = async (statement) => {
      const app = withApp(
        `${statement}\nconsole.log(addDays(0, 1).getTime());\nexport default () => <h1>Seeds</h1>;`,
        {
          "package.json": JSON.stringify({ ...manifest, dependencies }),
        },
      );
      expect((await previews.consoleLogs(app))[0].text).toBe("86400000");
      return (await (await get(previews, app, "/assets/stagewright-packages.js")).text()).length;
    };
    const part = await sizeWith('import { addDays } from "date-fns";');
    const whole = await sizeWith('import * as all from "date-fns";\nconst { addDays } = all;');
    expect(whole - part).toBeGreaterThan(50_000);
  });

  test("gives an installable app its service worker in a deploy alone, and its packages apart in a preview", async () => {
    const manifest = JSON.parse(importCases.get("tailwind3-changed-look").files["package.json"]);
    const dependencies = { ...manifest.dependencies, "vite-plugin-pwa": "^1.2.0" };
    // Its cache takes each file of a deploy, and not those of a preview.
    const names = Array.from({ length: 3000 }, (_, at) => `a${"VeryLongName".repeat(8)}${at}`);
    const app = withApp(
      `${names.map((name) => `const ${name} = Math.random();`).join("\n")}
export default () => <h1>{[${names}].length}</h1>;`,
      {
        "package.json": JSON.stringify({ ...manifest, dependencies }),
        "vite.config.js": `import { VitePWA } from "vite-plugin-pwa";
const pwa = VitePWA({ workbox: { maximumFileSizeToCacheInBytes: 400_000 } });
export default { esbuild: { jsx: "automatic" }, plugins: [pwa, { name: "banner", buildStart() {} }] };`,
      },
    );
    expect((await check(previews, app)).passed).toBe(true);
    expect((await get(previews, app, "/assets/stagewright-packages.js")).status).toBe(200);
    const { files } = await previews.buildForProduction(app, { env: {}, signal });
    expect(files.has("sw.js")).toBe(true);
  });

  test("says so when it runs out of memory", async () => {
    const config = "const all = [];\nfor (;;) all.push(Array(1e6).fill(0.5));\nexport default {};";
    const { faults } = await previews.build(
      withApp("export default () => null;", { "vite.config.js": config }),
      signal,
    );
    expect(faults).toMatchObject([{ message: expect.stringContaining("more than 3072 MB of memory") }]);
  });

  test("runs its config in the sandbox, where the host's files are out of reach", async () => {
    const outside = scratchDir();
    writeFiles(outside, { "note.js": "export default 1;" });
    const config = `import note from "${outside}/note.js";\nexport default { define: { note } };`;
    const { site, faults } = await previews.build(
      withApp("export default () => null;", { "vite.config.js": config }),
      signal,
    );
    expect([site, faults[0].message]).toEqual([undefined, expect.stringContaining("note.js")]);
  });

  test("knows aliases that only its config has, and a name that a package lacks", async () => {
    const manifest = JSON.parse(importCases.get("own-env-variable").files["package.json"]);
    const app = (name) =>
      caseWith("own-env-variable", {
        "package.json": JSON.stringify({
          ...manifest,
          dependencies: { ...manifest.dependencies, clsx: "^2" },
        }),
        "vite.config.js":
          'export default { esbuild: { jsx: "automatic" }, resolve: { alias: { words: "/src/words.js" } } };',
        "src/words.js": 'export default "Seeds";',
        "src/App.jsx": `import word from "words";\nimport { ${name} } from "clsx";\nexport default () => <h1>{${name}(word)}</h1>;`,
      });
    expect((await check(previews, app("clsx"))).passed).toBe(true);
    expect((await previews.build(app("classes"), signal)).faults).toMatchObject([
      { file: "src/App.jsx", line: 2, message: expect.stringContaining("classes") },
    ]);
  });
});

test("after a package is added, npm ci works, and the lockfile names no registry", async () => {
  const manifest = (dependencies) => JSON.stringify({ name: "app", dependencies });
  const first = new Tree().with({ "package.json": manifest({ clsx: "1.2.0" }), "bun.lock": "{}" });
  const tree = first.with(
    await previews.withManifest(first, manifest({ clsx: "^1.2.0", "is-number": "^7.0.0" }), signal),
  );
  expect([...tree.files.keys()]).toEqual(["package-lock.json", "package.json"]);
  expect(tree.text("package-lock.json")).not.toContain("resolved");
  expect(JSON.parse(tree.text("package-lock.json")).packages["node_modules/clsx"].version).toBe("1.2.0");
  const cwd = scratchDir();
  writeFiles(cwd, Object.fromEntries(tree.files));
  await promisify(execFile)("npm", ["ci", "--prefer-offline", "--no-audit"], { cwd });
});
