import { expect, test } from "vitest";
import { themeChangeSchema } from "../../src/api/editor.ts";
import { withTheme } from "../../src/transfer/change-theme.ts";
import { colourLike, coloursOf, radiusOf, withRadius } from "../../src/web/preview/theme-tokens.ts";
import { smallApp } from "../support/mcp-agent.ts";
import { startTestService } from "../support/service.ts";
import { appIn, button, expectAccessible, openStudio } from "../support/studio.ts";

const EXPORTED = `@tailwind base;
@layer base {
  :root { --primary: 222 47% 11%; /* brand */ --radius: 0.5rem; }
  .dark { --primary: 210 40% 98%; }
  .banner { --primary: 0 0% 0%; }
}
@media print { :root { --primary: 0 0% 0%; } }
`;

test.each([
  [{ tokens: { "--primary": "1 2% 3%" } }, EXPORTED.replace("222 47% 11%", "1 2% 3%")],
  [
    { tokens: { "--primary": "1 2% 3%", "--radius": "0rem" }, scheme: "dark" },
    EXPORTED.replace("210 40% 98%", "1 2% 3%").replace("0.5rem", "0rem"),
  ],
  [{ tokens: { "--card": "#fff" } }, `${EXPORTED}\n:root:not(.dark) {\n  --card: #fff;\n}\n`],
])("%j changes that token alone, where the app has it", (change, expected) => {
  const files = { "src/App.css": ".logo { color: red }", "src/index.css": EXPORTED, "src/bad.css": "a {" };
  expect(withTheme(files, change)).toEqual({ "src/index.css": expected });
});

test("a value stays a value, and an app with no theme is told so", () => {
  const isTaken = (value) => themeChangeSchema.safeParse({ tokens: { "--a": value } }).success;
  expect(["#0a0", "1 2% 3%", "oklch(0.5 0.1 20)", '"Inter Variable", serif'].map(isTaken)).not.toContain(
    false,
  );
  expect(["red; } a { b: c", "url(1)", '"open', "a /* b", "a\nb", ""].map(isTaken)).not.toContain(true);
  expect(() => withTheme({ "a.css": "a { color: red }" }, { tokens: {} })).toThrow(
    /no stylesheet with a theme/,
  );
});

test("tokens are offered in the form that the app uses them", () => {
  const tokens = {
    "--primary": "222 47% 11%",
    "--color-red-500": "#f00",
    "--font-weight-bold": "700",
    "--color-brand": "oklch(0.5 0.1 20)",
    "--radius-md": "0.375rem",
  };
  expect(coloursOf(tokens).map(({ label }) => label)).toEqual(["Primary", "Brand"]);
  expect([
    colourLike(tokens["--primary"], "#ff0000"),
    colourLike(tokens["--color-brand"], "#ff0000"),
  ]).toEqual(["0 100% 50%", "#ff0000"]);
  expect([radiusOf(tokens), radiusOf(withRadius(tokens, 20)), radiusOf({})]).toEqual([8, 20, undefined]);
  expect(withRadius({ ...tokens, "--radius": "4px" }, 8)).toEqual({ "--radius": "0.5rem" });
});

test("the look shows at once, goes when the panel closes, and is saved as a checked commit", async () => {
  const service = await startTestService();
  const project = await service.project({
    ...smallApp(),
    "src/components/Greeting.tsx": `export function Greeting() {\n  return <h1 className="m-8 rounded-lg bg-primary p-4 text-primary-foreground">Hello</h1>;\n}\n`,
  });
  const page = await openStudio(service, `/projects/${project.id}`);
  const look = () =>
    appIn(page)
      .getByRole("heading")
      .evaluate((heading) => {
        const { backgroundColor, borderRadius, fontFamily } = getComputedStyle(heading);
        return [backgroundColor, borderRadius, fontFamily.split(",")[0]].join();
      });
  const before = await look();
  const wanted = "rgb(0, 100, 0),20px,ui-monospace";
  async function restyle() {
    await button(page, "Change the look").click();
    await page.getByLabel("Primary", { exact: true }).fill("#006400");
    await page.getByLabel("Corners").fill("20");
    await page.getByRole("combobox", { name: "Font" }).selectOption({ label: "Typewriter" });
    await expect.poll(look).toBe(wanted);
  }

  await restyle();
  await expectAccessible(page, "look");
  await button(page, "Close without saving").click();
  await expect.poll(look).toBe(before);

  await restyle();
  await button(page, "Save the look").click();
  await page.getByText("The look is changed, and verified.").waitFor({ timeout: 100_000 });
  expect(await service.api.commits(project.id)).toMatchObject([
    { message: "Change the look", verification: { verified: true } },
    {},
  ]);
  await page.reload();
  await expect.poll(look).toBe(wanted);
});
