// Parts of a page that look like what was tried already, and aren't.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

test("each choice of a dialog with no form is saved, and the last of many tabs is opened", async () => {
  const names = [..."ABCDEFGHIJKL"];
  const report = await check(
    previews,
    appOfPages({
      "/dialog": `const [kind, setKind] = useState("tea");
const prices: any = { tea: { cents: 3 }, milk: { cents: 2 } };
const save = () => localStorage.setItem("price", prices[kind].cents);
return <Dialog><DialogTrigger>Order</DialogTrigger><DialogContent aria-describedby={undefined}>
  <DialogTitle>New order</DialogTitle><input aria-label="Name" />
  <select aria-label="Kind" onChange={(event) => setKind(event.target.value)}>
    <option>tea</option><option>milk</option><option>juice</option>
  </select>
  <button onClick={save}>Save</button><button onClick={() => toast("Nothing was saved")}>Cancel</button>
</DialogContent></Dialog>;`,
      "/tabs": `const [tab, setTab] = useState("");
const panels: any = { ${names.slice(0, -1).map((name) => `${name}: () => <p>About ${name}</p>`)}, L: () => panels.M.title };
return <main><div>{${JSON.stringify(names)}.map((name) => <button key={name} onClick={() => setTab(name)}>Tab {name}</button>)}</div>
  {tab && panels[tab]()}</main>;`,
    }),
  );
  expect(faultsByRoute(report), report.text).toEqual({
    "/dialog": expect.stringContaining("'cents'"),
    "/tabs": expect.stringContaining("'title'"),
  });
});

test("a menu that only a phone shows is used, and what follows is in a wide window again", async () => {
  const report = await check(
    previews,
    appOfPages({
      "/": `const [isOpen, setOpen] = useState(false);
const cart: any = {};
return <main><button className="md:hidden" onClick={() => setOpen(true)}>Menu</button>
  {isOpen && <button onClick={() => cart.open()}>Cart</button>}
  <button onClick={() => innerWidth < 400 && cart.shrink()}>Zoom</button>
  <button onClick={() => innerWidth < 400 && cart.shrink()}>Print</button></main>;`,
    }),
  );
  expect(report.use.faults, report.text).toMatchObject([
    { steps: [{ goto: "/" }, { phone: true }, { click: "Menu" }, { click: "Cart" }] },
  ]);
});
