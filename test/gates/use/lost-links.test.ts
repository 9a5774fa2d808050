import { expect, test } from "vitest";
import { lostLinks } from "../../../src/gates/use/lost-links.ts";
import { Tree } from "../../../src/projects/tree.ts";
import { check, previewsForFile } from "../../preview/apps.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const LINK = '<Link to="/orders">Orders</Link>';
const ROUTE = '<Route path="/orders" element={<Orders />} />';
const PAGES = [{ path: "/orders", files: ["src/Orders.tsx"] }];

function filesBlamed(before, after, { pages = PAGES, more = {} } = {}) {
  const base = new Tree().with({ "src/App.tsx": ROUTE, "src/Menu.tsx": before, ...more });
  const used = ["src/App.tsx", "src/Menu.tsx"];
  return lostLinks(base.with({ "src/Menu.tsx": after }), base, pages, used).map(({ file }) => file);
}

test.each([
  ["a link", LINK, ""],
  ["a menu's entry", '[{ label: "Orders", path: "/orders" }]', "[]"],
  ["a button", 'onClick={() => navigate("/orders?new=1")}', ""],
  ["a link that is made a comment", LINK, `{/* ${LINK} */}`],
])("the last way to a page is lost with %s", (_, before, after) => {
  expect(filesBlamed(before, after)).toEqual(["src/Menu.tsx"]);
});

test("it is lost with a component that is no longer drawn", () => {
  const more = { "src/OrdersButton.tsx": LINK };
  expect(filesBlamed("<OrdersButton />", "", { more })).toEqual(["src/OrdersButton.tsx"]);
  const drawnAtStart = { ...more, "src/main.tsx": "<OrdersButton />" };
  expect(filesBlamed("<OrdersButton />", "", { more: drawnAtStart })).toEqual([]);
});

test.each([
  ["one of two links goes", LINK + LINK, LINK],
  ["the path becomes a constant", LINK, 'const ORDERS = "/orders";'],
  ["the link becomes relative", LINK, '<Link to="../orders" />'],
  ["the address is put together", LINK, "<Link to={`/$" + "{name}`} />"],
  ["the page moves into a tab", LINK, "<Tab><Orders /><Orders /></Tab>"],
  ["a guard stops redirecting", '<Navigate replace to="/orders" />', ""],
  ["a comment goes", `// ${LINK}`, ""],
  ["a second route goes", '{ path: "/orders", element: <Orders /> }', ""],
  ["a test of the address goes", 'pathname === "/orders"', ""],
])("nothing is lost if %s", (_, before, after) => {
  expect(filesBlamed(before, after)).toEqual([]);
});

test("nothing is lost if the page is gone too, or has a new address beside the old", () => {
  expect(filesBlamed(LINK, "", { pages: [] })).toEqual([]);
  expect(filesBlamed(LINK, "", { pages: [...PAGES, { ...PAGES[0], path: "/sales" }] })).toEqual([]);
});

test("such an edit is refused, unless the user asked for it", async () => {
  const app = (link) =>
    appOfPages({
      "/": `return <main><h1>Shop</h1>${link}</main>;`,
      "/orders": "return <main><h1>Orders</h1></main>;",
    });
  const base = app('<a href="/orders">Orders</a>').tree;
  const refused = await check(previews, app(""), { base });
  expect(refused.use.faults).toMatchObject([
    { file: "src/components/Page0.tsx", message: expect.stringContaining("led to /orders") },
  ]);
  const waivers = [{ fault: refused.use.faults[0].id, why: "Hide the orders" }];
  const { passed, gaps } = await check(previews, app(""), { base, waivers });
  expect(passed).toBe(true);
  expect(gaps.map(({ kind }) => kind)).toContain("asked_for");
});
