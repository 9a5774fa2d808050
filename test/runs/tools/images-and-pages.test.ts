import sharp from "sharp";
import { afterAll, expect, test } from "vitest";
import { startFakeAnthropic, use, writes } from "../../support/fake-anthropic.ts";
import { startFakeGemini, startFakePexels } from "../../support/fake-image-services.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { smallApp } from "../../support/mcp-agent.ts";
import { startTestService } from "../../support/service.ts";

let strayRequests = 0;
const otherHost = await serveOnLoopback(() => new Response(String(++strayRequests)));
const pexels = await startFakePexels(otherHost);
const model = await startFakeAnthropic();
const service = await startTestService({ ...pexels.env, ...(await startFakeGemini()).env, ...model.env });
afterAll(() => model.close());

const GREETING = "src/components/Greeting.tsx";

test("a photo and a generated image are saved, credited and usable as told", async () => {
  const agent = await service.scaffold();
  const photo = await agent.mustPass("search_pexels", {
    query: "crème & tea #1",
    orientation: "portrait",
    filename: "Hero.PNG",
  });
  expect(pexels.searches.at(-1)).toMatchObject({ query: "crème & tea #1", orientation: "portrait" });
  expect(photo.text).toMatch(/src\/assets\/hero\.jpg.*A teal wall.*Test Photographer/s);
  expect((await agent.mustPass("search_pexels", { query: "tea", filename: "hero" })).text).toContain(
    "hero-2.jpg",
  );
  expect((await agent.mustPass("generate_image", { prompt: "A teal wall" })).text).toContain(
    "src/assets/a-teal-wall.webp",
  );

  const [importLine] = /import image from "[^"]+";/.exec(photo.text);
  await agent.write({
    ...smallApp(),
    [GREETING]: `${importLine}\nexport const Greeting = () => <img src={image} alt="A wall" />;\n`,
  });
  await agent.done();
  const { projectId } = agent.run;
  expect(await service.text(projectId, "CREDITS.md")).toMatch(
    /hero\.jpg.*Test Photographer.*\n.*hero-2\.jpg/,
  );
  expect(
    (await sharp(await service.api.file(projectId, "src/assets/a-teal-wall.webp")).metadata()).format,
  ).toBe("webp");
});

test.each([
  ["search_pexels", { query: "nothing" }, /no photo/],
  ["search_pexels", { query: "unauthorized" }, /PEXELS_API_KEY/],
  ["search_pexels", { query: "limited" }, /rate limit/],
  ["search_pexels", { query: "elsewhere" }, /not on Pexels's image host/],
  ["search_pexels", { query: "moved" }, /redirect/],
  ["search_pexels", { query: "huge" }, /over 10 MiB/],
  ["search_pexels", { query: "markup" }, /not an image/],
  ["search_pexels", { query: "tea", filename: "../../../package.json" }, /is a name/],
  ["generate_image", { prompt: "forbidden" }, /blocked this prompt \(PROHIBITED_CONTENT\)/],
  ["generate_image", { prompt: "unsafe" }, /blocked this prompt \(IMAGE_SAFETY\)/],
  ["generate_image", { prompt: "limited" }, /quota/],
  ["take_screenshot", { path: otherHost }, /within the app/],
  ["get_console_logs", { path: otherHost.replace("http:", "") }, /within the app/],
])("%s with %j is refused with the cause, and saves nothing", async (name, input, cause) => {
  const agent = await service.scaffold();
  expect(await agent.call(name, input)).toMatchObject({ isError: true, text: expect.stringMatching(cause) });
  expect((await service.api.cancel(agent.run.id)).draft).toBeNull();
  expect(strayRequests).toBe(0);
});

test("a screenshot of the stage reaches the model at the asked size", async () => {
  model.script([...writes(smallApp()), use("take_screenshot", { viewport: "mobile" })], { status: 400 });
  await service.ended((await service.api.scaffold({ prompt: "A greeting" })).id);
  const { source } = model.requests[1].messages
    .at(-1)
    .content.at(-1)
    .content.find(({ type }) => type === "image");
  expect(await sharp(Buffer.from(source.data, "base64")).metadata()).toMatchObject({
    format: "jpeg",
    width: 390,
    height: 844,
  });
});

test("console logs, errors and failed requests come with their source lines", async () => {
  const agent = await service.scaffold();
  const lines = [
    'console.log("at", location.pathname);',
    'void fetch("/missing.json");',
    "export function Greeting(): never {",
    '  throw new Error("Boom");',
    "}",
  ];
  await agent.write({ ...smallApp(), [GREETING]: lines.join("\n") });
  const { text } = await agent.mustPass("get_console_logs", { path: "settings" });
  expect(text).toMatch(/Greeting\.tsx:1 at \/settings/);
  expect(text).toMatch(/Greeting\.tsx:4.*Boom/);
  expect(text).toContain("missing.json");
  await agent.write({ [GREETING]: "export const = ;" });
  expect(await agent.call("take_screenshot")).toMatchObject({
    isError: true,
    text: expect.stringContaining("doesn't build"),
  });
  await service.api.cancel(agent.run.id);
});
