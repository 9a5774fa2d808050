import { z } from "zod";
import { withDeadline } from "../../integrations/deadline.ts";
import { generateImageBytes } from "../../integrations/images/gemini.ts";
import { toWebp } from "../../integrations/images/images.ts";
import { Refusal } from "../../platform/errors.ts";
import { imageName, saveImage } from "./image-asset.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const DEADLINE_SECONDS = 120;
const LONGEST_SIDE = 2048;

function accountOf({ settings: { gemini } }: ToolContext<"settings">) {
  if (!gemini.apiKey) {
    throw new Refusal(
      "Image generation is off until the operator sets GEMINI_API_KEY. Use CSS or inline SVG instead.",
    );
  }
  return { ...gemini, apiKey: gemini.apiKey };
}

export const generateImage = defineTool({
  name: "generate_image",
  description:
    "Generate an illustration and save it in the project as WebP. Slow: prefer search_pexels for photos.",
  input: z.object({
    prompt: z.string().trim().min(1).max(4000).describe("Subject, style, colours and shape"),
    filename: z.string().max(200).optional().describe("Such as hero"),
  }),
  step: () => ({ verb: "make", object: "a picture" }),
  isSetUp: ({ gemini }) => gemini.apiKey !== undefined,
  effect: "changes",
  uses: ["settings", "project", "stage"],
  async preview(_input, context) {
    accountOf(context);
    return { path: context.project.template.assetDir };
  },
  async run({ prompt, filename }, context) {
    const account = accountOf(context);
    const name = imageName(filename, prompt);
    const limit = { what: "Gemini", seconds: DEADLINE_SECONDS, signal: context.signal };
    const bytes = await withDeadline(limit, (signal) => generateImageBytes(account, prompt, signal));
    const { path, text } = await saveImage(context, name, "webp", await toWebp(bytes, LONGEST_SIDE));
    return { text, details: { path } };
  },
});
