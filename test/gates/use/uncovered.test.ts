// A fix lets the check get further than it could at head, where it may meet faults that were there all along.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SOUND = "const title = plan.title ?? 'Plan';";
const CRASHES = "const title = plan.title.trim();";
const app = (title, handler = "plan.steps.push(1)", more = "") =>
  appOfPages({
    "/": `const plan: any = {};
${title}
const add = () => ${handler};
return <main><h1>{title}</h1>
<p>Done: {0 / Object.keys(plan).length} %</p>${more}
<button onClick={add}>Add</button></main>;`,
  });
const fixed = (from, to = app(SOUND)) => check(previews, to, { base: from.tree });

test.each([
  ["a crash", CRASHES],
  ["a build", "const title = ;"],
])("the fix of %s isn't refused for what that had hidden, and isn't verified", async (_, title) => {
  const report = await fixed(app(title));
  expect(report, report.text).toMatchObject({ passed: true, verified: false });
  expect(report.unverified.toSorted()).toEqual([
    expect.stringMatching(/never ran before this change.*shows "Done: NaN/),
    expect.stringMatching(/never ran before this change.*reading 'push'/),
  ]);
});

test("a fault in a line that the fix wrote is its own", async () => {
  const report = await fixed(app(CRASHES), app(SOUND, "plan.tasks.push(1)"));
  expect(report.use.faults, report.text).toMatchObject([{ message: expect.stringContaining("'push'") }]);
});

test("a fix that brings the page down in another way is refused", async () => {
  const later = "\n{plan.owner.name}";
  const report = await fixed(app(CRASHES, undefined, later), app(SOUND, undefined, later));
  expect(report.render.faults, report.text).toMatchObject([{ message: expect.stringContaining("'name'") }]);
});

test("a button that goes back from the first page leaves the app, which is no blank page", async () => {
  const page = "const go = useNavigate(); return <button onClick={() => go(-1)}>Back</button>;";
  const report = await check(previews, appOfPages({ "/": "return <a href='/#/'>Top</a>;", "/help": page }));
  expect(report.passed, report.text).toBe(true);
  const back = await check(previews, appOfPages({ "/": page }));
  expect(back.passed, back.text).toBe(true);
});

test("a crash of a part that every page has stays old when a new page has it too", async () => {
  const appWithPages = (paths: string[]) => {
    const { tree, ...rest } = appOfPages(
      Object.fromEntries(paths.map((path) => [path, `return <main><h1>${path}</h1><Help /></main>;`])),
      {
        "src/components/Help.tsx":
          "export const Help = () => <button onClick={() => (window as any).chat.open()}>Help</button>;",
      },
    );
    const pages = paths
      .map((_, at) => `src/components/Page${at}.tsx`)
      .map((file) => [file, `import { Help } from "./Help";\n${tree.text(file)}`]);
    return { ...rest, tree: tree.with(Object.fromEntries(pages)) };
  };
  const head = appWithPages(["/", "/shop"]);
  const { map } = await check(previews, head);
  const { use, text } = await check(previews, appWithPages(["/", "/shop", "/news"]), {
    base: head.tree,
    earlier: map,
  });
  expect([use.faults, use.oldFaults], text).toMatchObject([
    [],
    [{ message: expect.stringContaining("'open'") }],
  ]);
});
