import { z } from "zod";
import { lookAtStage, outlineOf, STAGED_PAGE_USES, stagedPageInput } from "./staged-page.ts";
import { pageInWords } from "./steps.ts";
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
  description:
    "Use the app as it is now in a real browser, and see the page with its accessibility outline. Without steps, a visitor opens it.",
  input: z.object({
    ...stagedPageInput,
    viewport: z
      .union([z.enum(["desktop", "tablet", "mobile", "phone"]), z.object({ width: side, height: side })])
      .optional()
      .describe("Default desktop"),
  }),
  step: ({ path }) => ({ verb: "look at", object: pageInWords(path) }),
  pausesClock: true,
  effect: "reads",
  uses: STAGED_PAGE_USES,
  async run({ viewport: wanted = "desktop", ...input }, context) {
    const viewport = typeof wanted === "string" ? DEVICES[wanted] : wanted;
    const look = await lookAtStage({ ...input, viewport, image: "screen" }, context);
    const heading = look.trouble ?? `${look.screen.address} at ${viewport.width}×${viewport.height}.`;
    return {
      text: [heading, outlineOf(look)].filter(Boolean).join("\n\n"),
      outcome: look.trouble ? "failed" : "done",
      images: look.image && [{ mediaType: "image/jpeg", bytes: Buffer.from(look.image) }],
    };
  },
});
