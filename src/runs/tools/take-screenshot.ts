import { z } from "zod";
import { pagePath, withStagedApp } from "./staged-page.ts";
import { defineTool } from "./tool.ts";

const DEVICES = {
  desktop: { width: 1280, height: 800 },
  tablet: { width: 768, height: 1024 },
  mobile: { width: 390, height: 844 },
  phone: { width: 390, height: 844 },
};

const side = z.number().int().min(200).max(2000);

export const takeScreenshot = defineTool({
  name: "take_screenshot",
  description: "See a page of the app as it is now, signed out, in a real browser.",
  input: z.object({
    path: pagePath,
    viewport: z
      .union([z.enum(["desktop", "tablet", "mobile", "phone"]), z.object({ width: side, height: side })])
      .optional()
      .describe("Default desktop"),
  }),
  effect: "reads",
  uses: ["previews", "appFor", "project", "stage"],
  async run({ path = "/", viewport: wanted = "desktop" }, context) {
    const { previews, signal } = context;
    const viewport = typeof wanted === "string" ? DEVICES[wanted] : wanted;
    const bytes = await withStagedApp(context, (app) => previews.screenshot(app, { path, viewport, signal }));
    return {
      text: `${path} at ${viewport.width}×${viewport.height}.`,
      images: [{ mediaType: "image/jpeg", bytes }],
    };
  },
});
