import { describe, expect, onTestFinished, test } from "vitest";
import {
  appWith,
  check,
  expectSound,
  home,
  newPreviews,
  previewsForFile,
  template,
} from "../preview/apps.ts";
import { sampleApp } from "../support/sample-app.ts";

const previews = previewsForFile();

const PAGES = {
  "src/components/Broken.tsx": `import { createContext, use } from "react";
const Theme = createContext<string | null>(null);
export default function Broken() {
  if (!use(Theme)) throw new Error("ThemeProvider is missing");
  return <p>Settings</p>;
}`,
  "src/components/Fine.tsx": "export default () => <p>Fine</p>;",
};

function routed(body: string, before = "") {
  const code = `import * as React from "react";
import * as R from "react-router";
import { Route, Routes } from "react-router";
import Broken from "./components/Broken";
import { Home } from "./components/Home";
${before}
export default function App() { return ${body}; }`;
  return appWith({ ...PAGES, "src/App.tsx": code });
}

const routes = (more: string) => `<Routes><Route path="/" element={<Home />} />${more}</Routes>`;
const dataRouter = (more: string) =>
  routed(
    "<R.RouterProvider router={router} />",
    `const router = R.createBrowserRouter([{ path: "/", element: <Home /> }, ${more}]);`,
  );
const effect = (code: string, markup = "<p>Ready</p>") =>
  appWith(
    home(`import { useEffect, useState } from "react";
export function Home() {
  const [ready, setReady] = useState(false);
  useEffect(() => { ${code} }, []);
  return ${markup};
}`),
  );

const BOUNDARY = `class Boundary extends React.Component<React.PropsWithChildren> {
  state = { hasError: false };
  static getDerivedStateFromError() { return { hasError: true }; }
  render() { return this.state.hasError ? <p>Sorry</p> : this.props.children; }
}`;
const SETTINGS = '<Route path="/settings" element={<Broken />} />';

describe("a route that throws is named, with its source line", () => {
  test.each([
    ["a JSX route", "/settings", routed(routes(SETTINGS))],
    [
      "a nested route",
      "/a/b",
      routed(
        routes(
          '<Route path="a" element={<R.Outlet />}><Route index element={<Home />} /><Route path="b" element={<Broken />} /></Route>',
        ),
      ),
    ],
    [
      "a computed route",
      "/x1",
      routed(routes('{[1].map((n) => <Route key={n} path={"/x" + n} element={<Broken />} />)}')),
    ],
    [
      "a descendant router",
      "/admin/users",
      routed(
        routes(
          '<Route path="admin/*" element={<Routes><Route index element={<Home />} /><Route path="users" element={<Broken />} /></Routes>} />',
        ),
      ),
    ],
    [
      "a lazy route",
      "/late",
      routed(
        routes('<Route path="/late" element={<React.Suspense fallback="…"><Late /></React.Suspense>} />'),
        'const Late = React.lazy(() => import("./components/Broken"));',
      ),
    ],
    [
      "useRoutes",
      "/settings",
      routed('R.useRoutes([{ path: "/", element: <Home /> }, { path: "settings", element: <Broken /> }])'),
    ],
    [
      "the data router's own error screen",
      "/settings",
      dataRouter('{ path: "settings", Component: Broken }'),
    ],
    ["the app's error boundary", "/settings", routed(`<Boundary>${routes(SETTINGS)}</Boundary>`, BOUNDARY)],
    ["a hash router", "/#/settings", routed(`<R.HashRouter>${routes(SETTINGS)}</R.HashRouter>`)],
    [
      "a linked page",
      "/items/7",
      routed(
        `<><R.Link to="/items/7">Seven</R.Link>${routes('<Route path="/items/:id" element={<Broken />} />')}</>`,
      ),
    ],
  ])("%s", async (_, route, app) => {
    const { render, text } = await check(previews, app);
    expect(render.faults, text).toMatchObject([
      {
        route,
        file: "src/components/Broken.tsx",
        line: 4,
        message: expect.stringContaining("ThemeProvider is missing"),
      },
    ]);
  });
});

describe("rejects", () => {
  test.each([
    ["an empty backdrop", effect("", '<div className="min-h-screen bg-white" />'), /blank/],
    ["a blank route", routed(routes('<Route path="/empty" element={null} />')), /route \/empty: .*blank/],
    [
      "a link to nowhere",
      routed(routes('<Route path="/a" element={<R.Link to="/b">B</R.Link>} />')),
      /route \/b: .*no route matches/,
    ],
    [
      "a crash after loading",
      effect(
        "setTimeout(() => setReady(true), 300);",
        "<p>{ready ? JSON.parse('null').name : 'Loading'}</p>",
      ),
      /Home\.tsx:5: .*TypeError/,
    ],
    ["an unhandled rejection", effect('Promise.reject(new Error("nobody caught me"));'), /nobody caught me/],
    [
      "a loader that throws",
      dataRouter('{ path: "l", element: <Home />, loader() { throw new Error("bad loader"); } }'),
      /bad loader/,
    ],
    [
      "React's own errors, in words",
      effect("", "<p>{{ a: 1 } as never}</p>"),
      /Objects are not valid as a React child/,
    ],
    ["an endless loop", effect("while (Date.now()) {}"), /froze/],
  ])("%s", async (_, app, cause) => {
    const { render, text } = await check(previews, app);
    expect(render.status).toBe("failed");
    expect(text).toMatch(cause);
  });
});

describe("accepts", () => {
  test.each([
    ["its own BrowserRouter", routed(`<R.BrowserRouter>${routes("")}</R.BrowserRouter>`)],
    [
      "its own data router",
      dataRouter(
        '{ path: "fine", lazy: async () => ({ Component: (await import("./components/Fine")).default }) }',
      ),
    ],
    [
      "a lazy route with no fallback",
      routed(
        "<React.Suspense><Late /></React.Suspense>",
        'const Late = React.lazy(() => import("./components/Fine"));',
      ),
    ],
    [
      "a canvas alone",
      effect('document.querySelector("canvas")!.getContext("webgl2")!.clear(0);', "<canvas />"),
    ],
    ["nothing at first", effect("setTimeout(() => setReady(true), 1200);", "ready ? <p>Here</p> : null")],
    [
      "a clock",
      effect(
        "const tick = () => { setReady((on) => !on); setTimeout(tick, 50); }; tick();",
        "<p>{String(ready)}</p>",
      ),
    ],
    ["a redirect to sign-in", routed(routes('<Route path="/account" element={<R.Navigate to="/" />} />'))],
    ["a redirect by the browser", effect('if (location.pathname === "/") location.replace("/sign-in");')],
    ["a redirect to another site", effect('location.href = "https://accounts.invalid/";', "ready && <p />")],
    [
      "an outside API that can't be reached",
      effect('fetch("https://weather.invalid/").then(() => setReady(true));'),
    ],
    [
      "an outside font",
      appWith({
        "src/index.css":
          '@import url("https://fonts.invalid/css2?family=Inter:wght@400;700");\n@import "tailwindcss";',
      }),
    ],
    [
      "Supabase with no backend",
      effect(
        'import("@/lib/supabase").then(({ supabase }) => supabase.auth.getSession()).then(() => setReady(true));',
        "ready && <p>Signed out</p>",
      ),
    ],
  ])("%s", async (_, app) => {
    await expectSound(previews, app);
  });

  test("a spinner, which is for the use gate to judge", async () => {
    const app = effect("", '<div className="size-8 animate-spin rounded-full border-2" />');
    const { render, use } = await check(previews, app);
    expect([render.status, use.status]).toEqual(["passed", "failed"]);
  });

  test("a list of rows, opening two of their pages and each one that is written out", async () => {
    const rows = [1, 2, 3, 4].map((digit) => `${digit}0000000-0000-4000-8000-000000000000`);
    const links = [...rows, "a", "b", "c"].map((id) => `<R.Link to="/items/${id}">Open</R.Link>`).join(" ");
    const app = routed(`<>${links}${routes('<Route path="/items/:id" element={<h1>Item</h1>} />')}</>`);
    const { render } = await expectSound(previews, app);
    expect(render.note.match(/(?<=items\/)\w/g)).toEqual([..."12abc"]);
  });

  test("the sample app, opening each route", async () => {
    const { render } = await expectSound(previews, appWith(sampleApp(30)));
    expect(render.note).toContain("Opened /, /projects, /reports, /settings.");
  });
});

test("tabs that rehearsed with the template show the app, not the template", async () => {
  const fresh = newPreviews();
  onTestFinished(() => fresh.close());
  await fresh.warmed(template);
  expect((await check(fresh, effect('throw new Error("mine");'))).text).toContain("mine");
});

test("one app's storage is gone for the next", async () => {
  const app = effect(
    'if (localStorage.seen && localStorage.seen !== location.search + performance.timeOrigin) throw new Error("shared"); localStorage.seen = performance.timeOrigin;',
  );
  await expectSound(previews, app);
  await expectSound(previews, app);
});
