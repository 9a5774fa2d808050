import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const link = (name, classes = "") => `<a href="#${name}" className="${classes}">${name}</a>`;
const links = (classes) => ["One", "Two", "Three", "Four"].map((name) => link(name, classes)).join("");
const TALL = '<p className="h-[1100px] shrink-0">Terms</p>';
const dialog = (classes) =>
  `<Dialog><DialogTrigger>Open</DialogTrigger><DialogContent className="${classes}"><DialogTitle>Terms</DialogTitle>${TALL}${link("Agree")}</DialogContent></Dialog>`;
const overlay = (classes) =>
  `<div className="fixed inset-0 flex overflow-y-auto ${classes}"><div>${link("Back")}${TALL}</div></div>`;
const bottomBar = (classes, bar = "nav") =>
  `<main className="${classes}">${TALL}${link("Pay", "block")}<${bar} className="fixed inset-x-0 bottom-0 h-16 bg-white">${link("Home")}</${bar}></main>`;
const topBar = (classes) =>
  `<main className="${classes}"><header className="fixed inset-x-0 top-0 z-10 h-16 bg-white">Shop</header>${link("Back", "block")}</main>`;
const tabs = (classes) =>
  `<div className="grid grid-cols-4">${["Notifications", "Subscriptions", "Organisations"].map((name) => link(name, `flex justify-center ${classes}`)).join("")}</div>`;

const pagesOf = (cases) =>
  Object.fromEntries(Object.entries(cases).map(([path, markup]) => [path, `return ${markup};`]));

test("a control that can't be reached or read is a fault", async () => {
  const cases = {
    "/tall-dialog": [dialog("max-h-none overflow-visible"), /"Agree" is out of sight in a dialog/],
    "/clipped-dialog": [dialog("max-h-[90vh] overflow-hidden"), /"Agree" is out of sight in a dialog/],
    "/adrift": [`<main>${dialog("relative")}${TALL}${TALL}</main>`, /opens outside the window/],
    "/centred-overlay": [overlay("items-center"), /"Back" is out of sight in a dialog/],
    "/clipped-row": [
      `<div className="flex overflow-hidden">${links("w-32 shrink-0")}</div>`,
      /^At 360 px "Four" is cut off at the side of <div class="flex overflow-hidden">/,
    ],
    "/fixed-header": [
      `<header className="fixed inset-x-0 flex">${links("w-32 shrink-0")}</header>`,
      /^At 360 px "Four" is cut off at the side of <header/,
    ],
    "/bottom-bar": [bottomBar(""), /"Pay" stays under the fixed bar <nav/],
    "/top-bar": [topBar(""), /"Back" stays under the fixed bar <header/],
    "/tabs": [tabs("text-lg"), /^At 360 px the words of "\w+" run into those beside it/],
    "/white-button": [link("Learn more", "bg-white p-2 text-white"), /"Learn more" have the colour of its/],
    "/white-field": [
      '<input aria-label="Code" className="bg-slate-50 text-white" />',
      /"Code" have the colour/,
    ],
  };
  const markup = Object.fromEntries(Object.entries(cases).map(([path, [page]]) => [path, page]));
  const report = await check(previews, appOfPages(pagesOf(markup)));
  expect(faultsByRoute(report), report.text).toEqual(
    Object.fromEntries(Object.entries(cases).map(([path, [, says]]) => [path, expect.stringMatching(says)])),
  );
  for (const fault of report.use.faults) {
    expect(fault).toMatchObject({ kind: "layout", file: expect.stringMatching(/Page\d+\.tsx/) });
    expect(fault.image.length).toBeGreaterThan(1000);
  }
});

test("what scrolls, slides in or can be dismissed is no fault", async () => {
  const dots = (words) =>
    `<div className="flex gap-2">${link(words, "relative size-3 whitespace-nowrap bg-black").repeat(3)}</div>`;
  const pages = pagesOf({
    "/dialog": dialog("max-h-[90vh] overflow-y-auto"),
    "/overlay": overlay("items-start"),
    "/scrolling-row": `<div className="flex overflow-x-auto">${links("w-32 shrink-0")}</div>`,
    "/carousel": `<div className="flex overflow-hidden">${links("w-full shrink-0")}</div>`,
    "/slides": `<div className="overflow-hidden"><div className="flex" style={{ transform: "translateX(0)" }}>${links("w-32 shrink-0")}</div></div>`,
    "/drawer": `<main>Page<aside className="fixed -left-64 w-64 md:left-0">${links("block")}</aside></main>`,
    "/folded": `<main>Page<div className="max-h-0 overflow-hidden">${links("block")}</div></main>`,
    "/skip-link": `<main>Page${link("Skip", "absolute -left-[9999px]")}</main>`,
    "/bottom-bar": bottomBar("pb-16"),
    "/cookie-notice": bottomBar("", "div"),
    "/top-bar": topBar("pt-16"),
    "/tabs": tabs("overflow-hidden text-lg"),
    "/tips": dots("<span className='absolute top-4'>The great hall</span>"),
    "/faded-words": dots("<span className='opacity-0'>The great hall</span>"),
    "/on-a-picture": link("Learn more", "bg-white bg-linear-to-r from-red-700 to-blue-700 p-2 text-white"),
    "/see-through": `<div className="bg-black">${link("Learn more", "bg-white/10 p-2 text-white")}</div>`,
  });
  const report = await check(previews, appOfPages(pages));
  expect(report.verified, report.text).toBe(true);
});

test("an old fault of layout refuses no edit of its page, and hides no other", async () => {
  const app = (name, classes) =>
    appOfPages(
      pagesOf({ "/": `<main><h1 className="w-[500px]">Hi</h1>${link(name, `p-2 ${classes}`)}</main>` }),
    );
  const [plain, white] = [app("More", ""), app("More", "bg-white text-white")];
  const worse = await check(previews, white, { base: plain.tree });
  const reworded = await check(previews, app("Read on", "bg-white text-white font-bold"), {
    base: white.tree,
  });
  expect(faultsByRoute(worse)).toEqual({
    "/": expect.stringMatching(/^At 1280 px the words of "More"[^\n]*$/),
  });
  expect([reworded.passed, reworded.use.oldFaults.length], reworded.text).toEqual([true, 2]);
});
