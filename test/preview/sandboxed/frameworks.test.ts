import { once } from "node:events";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { usualWay } from "../../../bench/usual-way.ts";
import { loadTemplates } from "../../../src/projects/templates.ts";
import { Tree } from "../../../src/projects/tree.ts";
import { newPage } from "../../support/browser.ts";
import { deepTest } from "../../support/depth.ts";
import { repoRoot } from "../../support/folders.ts";
import { check, expectSound, get, previewsForFile, signal } from "../apps.ts";

const templates = await loadTemplates(join(repoRoot, "templates"));
const previews = previewsForFile();
const backend = {
  kind: "proxied",
  anonKey: "anon-key",
  fetch: async (request) =>
    Response.json(`${new URL(request.url).pathname} for ${request.headers.get("apikey")}`),
};

const svelte = (script, markup) => `<script lang="ts">\n${script}\n</script>\n${markup}`;
const FRAMEWORKS = {
  next: {
    page: (route) => `src/app/${route}/page.tsx`,
    home: "src/components/Home.tsx",
    styles: "src/app/globals.css",
    sound: {
      "src/app/page.tsx": `import { Home } from "@/components/Home";
        import { supabase } from "@/lib/supabase";
        export default async function Page() {
          const { data } = await supabase.rpc("server" as never);
          console.log("asked");
          return <Home fromServer={String(data)} />;
        }`,
      "src/components/Home.tsx": `"use client";
        import { format } from "date-fns/format";
        import { useState } from "react";
        import { supabase } from "@/lib/supabase";
        import { Button } from "./ui/button";
        import { Dialog } from "./ui/dialog";
        export function Home({ fromServer }: { fromServer: string }) {
          const [answer, setAnswer] = useState("");
          return <main className="p-7"><h1>{fromServer} in {format(new Date(2020, 5), "yyyy")}</h1>
            <Button onClick={async () => setAnswer(String((await supabase.rpc("browser" as never)).data))}>Ask</Button>
            <Dialog open={answer !== ""} onOpenChange={() => setAnswer("")} title={answer} /></main>;
        }`,
      "src/app/items/[id]/page.tsx": `export default async function Item({ params }: PageProps<"/items/[id]">) {
          return <p>{\`Item \${(await params).id}\`}</p>;
        }`,
    },
    onServer: 'export default function Page() {\n\n  return <p>{JSON.parse("{}").a.b}</p>;\n}',
    inBrowser: `"use client"; import { useEffect } from "react";
      export default function Page() { useEffect(() => {
        throw new Error("boom"); }); return <p>Hello</p>; }`,
    mistyped:
      'export default function Page() {\n  const n: string = 1;\n  return <a href="/nowhere">{n}</a>; }',
    unbuildable: [
      '\n\nimport { useState } from "react";\nexport function Home() { return <p>{useState(1)[0]}</p>; }',
      "use client",
    ],
    unresolved: '\nexport { Home } from "./Hmoe";',
  },
  sveltekit: {
    page: (route) => `src/routes/${route}/+page.svelte`,
    home: "src/lib/components/Home.svelte",
    styles: "src/app.css",
    sound: {
      "src/routes/+page.server.ts": `import { supabase } from "#lib/supabase.ts";
        export async function load() {
          console.log("asked");
          return { fromServer: String((await supabase.rpc("server" as never)).data) };
        }`,
      "src/routes/+page.svelte": svelte(
        'import Home from "#lib/components/Home.svelte"; const { data } = $props();',
        "<Home fromServer={data.fromServer} />",
      ),
      "src/lib/components/Home.svelte": svelte(
        `import { format } from "date-fns/format";
        import { supabase } from "#lib/supabase.ts";
        import Button from "./ui/Button.svelte";
        import Dialog from "./ui/Dialog.svelte";
        const { fromServer }: { fromServer: string } = $props();
        let answer = $state("");`,
        `<main class="p-7"><h1>{fromServer} in {format(new Date(2020, 5), "yyyy")}</h1>
          <Button onclick={async () => (answer = String((await supabase.rpc("browser" as never)).data))}>Ask</Button>
          <Dialog open={answer !== ""} title={answer} /></main>`,
      ),
      "src/routes/items/[id]/+page.svelte": svelte("const { params } = $props();", "<p>Item {params.id}</p>"),
    },
    onServer: svelte('\nJSON.parse("{}").a.b;', "<p>Hello</p>"),
    inBrowser: svelte('$effect(() => {\nthrow new Error("boom"); });', "<p>Hello</p>"),
    mistyped: svelte("const n: string = 1;", '<a href="/nowhere">{n}</a>'),
    unbuildable: ["<h1>\n{#if true}\n</h1>", "attempted to close"],
    unresolved: svelte('import Other from "./Hmoe.svelte";', "<Other />"),
  },
};

describe.each(Object.entries(FRAMEWORKS))("%s", (name, cases) => {
  const template = templates.get(name);
  const manifest = JSON.parse(template.tree.text("package.json"));
  const dependencies = { ...manifest.dependencies, "date-fns": "^4" };
  const sound = { ...cases.sound, "package.json": JSON.stringify({ ...manifest, dependencies }) };
  const appWith = (files = {}) => ({
    projectId: name,
    template,
    backend,
    tree: template.tree.with({ ...sound, ...files }),
  });
  beforeAll(() => previews.prepare(template));

  // What the service does with a server is the same for both, and each build takes long.
  const onceUnlessDeep = name === "next" ? test : deepTest;

  test("its lockfile names no registry", () => {
    expect(template.tree.text("package-lock.json")).not.toContain('"resolved"');
  });

  deepTest("the template installs and builds by itself", async () => {
    await expect(usualWay(template.dir, {})).resolves.toBeTypeOf("number");
  });

  test("a sound app with a package of its own passes, and serves deep links, logs and a screenshot", async () => {
    const app = appWith();
    expect((await check(previews, app)).text).toMatch(
      /^Checks passed: .*render, use, .*\nThe page \/items\/:parameter is part of this change, and never ran/,
    );
    expect(await (await get(previews, app, "/items/7")).text()).toContain("Item 7");
    expect(await previews.consoleLogs(app)).toEqual([{ level: "log", text: "(on the server) asked" }]);
    expect((await previews.screenshot(app)).toString("latin1", 6, 10)).toBe("JFIF");
    expect(await previews.buildForProduction(app, { env: {}, signal })).toEqual({ kind: "server" });
  });

  onceUnlessDeep("server and browser both reach the backend, and a reload shows the edit", async () => {
    let app = appWith();
    const fetch = (request) => previews.serve(app, request, { studioOrigins: ["http://studio.localhost"] });
    const server = serve({ fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false });
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const page = await newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    const response = await page.goto(`http://app.localhost:${server.address().port}/`, {
      waitUntil: "networkidle",
    });
    expect(await response.text()).toContain("http://studio.localhost");
    await expect.poll(() => page.textContent("h1")).toBe("/rest/v1/rpc/server for anon-key in 2020");
    await page.getByText("Ask").click();
    await page.getByRole("dialog", { name: "/rest/v1/rpc/browser for anon-key" }).waitFor();

    app = appWith({ [cases.home]: sound[cases.home].replace("p-7", "p-11") });
    await page.reload();
    expect(await page.$eval("main", (main) => getComputedStyle(main).padding)).toBe("44px");
    expect(errors).toEqual([]);
  });

  onceUnlessDeep(
    "faults in types, on the server, in the browser and in links come with their places",
    async () => {
      const [onServer, inBrowser, mistyped] = ["server", "(group)/browser", "types"].map(cases.page);
      const files = { [onServer]: cases.onServer, [inBrowser]: cases.inBrowser, [mistyped]: cases.mistyped };
      const { types, render } = await check(previews, appWith(files));
      expect(types.faults).toMatchObject([
        { file: mistyped, line: 2, message: expect.stringContaining("not assignable") },
      ]);
      expect(render.faults.toSorted((a, b) => a.route.localeCompare(b.route))).toMatchObject([
        { route: "/browser", file: inBrowser, line: 3, message: expect.stringContaining("boom") },
        { route: "/nowhere", message: expect.stringContaining("404") },
        { route: "/server", file: onServer, line: 3, message: expect.stringContaining("reading 'b'") },
      ]);
    },
  );

  onceUnlessDeep(
    "faults of the framework's build come with their places, and go when they are fixed",
    async () => {
      const [code, cause] = cases.unbuildable;
      expect((await previews.build(appWith({ [cases.home]: code }), signal)).faults).toContainEqual({
        file: cases.home,
        line: 3,
        message: expect.stringContaining(cause),
      });
      const badStyles = appWith({ [cases.styles]: '@import "tailwindcss";\n.a { @apply nope-3; }' });
      expect((await previews.build(badStyles, signal)).faults).toEqual([
        { file: cases.styles, line: 2, message: expect.stringContaining("nope-3") },
      ]);
      expect((await previews.build(appWith({ "README.md": "Fixed" }), signal)).faults).toEqual([]);
    },
  );

  test("a missing file is found before any build", async () => {
    const { outline, site } = await previews.build(appWith({ [cases.home]: cases.unresolved }), signal);
    expect(site).toBeUndefined();
    expect(outline.importFaults).toEqual([
      { file: cases.home, line: 2, message: expect.stringContaining("Hmoe") },
    ]);
  });

  test("its notes name every part of the UI kit", () => {
    const kit = [...template.tree.files.keys()].flatMap((path) => /\/ui\/(\w+)\./.exec(path)?.[1] ?? []);
    const notes = template.agentNotes.join().toLowerCase();
    expect(kit.length).toBeGreaterThan(10);
    expect(
      kit.filter((part) => part !== "looks" && !notes.match(/[\w-]+/g).includes(part.toLowerCase())),
    ).toEqual([]);
  });
});

test("an imported Next.js app in plain JavaScript, with its own layout, passes", async () => {
  const tree = new Tree().with({
    "package.json": JSON.stringify({ dependencies: { next: "^16", react: "^19", "react-dom": "^19" } }),
    "jsconfig.json": '{ "compilerOptions": { "baseUrl": "." } }',
    "components/Title.js": "export default () => <h1>Title</h1>;",
    "app/layout.js": 'export default ({ children }) => <html lang="en"><body>{children}</body></html>;',
    "app/page.js": 'import Title from "components/Title"; export default () => <Title />;',
    "app/old/page.js": 'import { redirect } from "next/navigation"; export default () => redirect("/");',
  });
  const { render } = await expectSound(previews, {
    projectId: "imported",
    template: templates.get("next"),
    tree,
  });
  expect(render.note).toContain("/old");
});
