import { z } from "zod";
import { withDeadline } from "../../integrations/deadline.ts";
import { imageTypeOf } from "../../integrations/images/images.ts";
import { downloadPhoto, findPhoto } from "../../integrations/images/pexels.ts";
import { Refusal } from "../../platform/errors.ts";
import { imageName, saveImage } from "./image-asset.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const CREDITS = "CREDITS.md";
const DEADLINE_SECONDS = 30;

function accountOf({ settings: { pexels } }: ToolContext<"settings">) {
  if (!pexels.apiKey) {
    throw new Refusal(
      "Photo search is off until the operator sets PEXELS_API_KEY. Use CSS or inline SVG instead.",
    );
  }
  return { ...pexels, apiKey: pexels.apiKey };
}

function plainLine(text: string): string {
  return text
    .replace(/[\s<>[\]`]+/g, " ")
    .trim()
    .slice(0, 300);
}

export const searchPexels = defineTool({
  name: "search_pexels",
  description:
    "Find a free stock photo and save it in the project. Answers with its path, alt text and credit.",
  input: z.object({
    query: z.string().trim().min(1).max(200).describe("A few plain words, such as sourdough on a table"),
    orientation: z.enum(["landscape", "portrait", "square"]).optional(),
    filename: z.string().max(200).optional().describe("Such as hero"),
  }),
  step: ({ query }) => ({ verb: "find", object: `a photo of ${query}` }),
  isSetUp: ({ pexels }) => pexels.apiKey !== undefined,
  effect: "changes",
  uses: ["settings", "project", "stage"],
  async preview(_input, context) {
    accountOf(context);
    return { path: context.project.template.assetDir };
  },
  async run({ filename, ...query }, context) {
    const { stage, signal } = context;
    const account = accountOf(context);
    const name = imageName(filename, query.query);
    const { photo, bytes } = await withDeadline(
      { what: "Pexels", seconds: DEADLINE_SECONDS, signal },
      async (limited) => {
        const found = await findPhoto(account, query, limited);
        if (!found) {
          throw new Refusal(`Pexels has no photo for "${query.query}". Try fewer or more common words.`);
        }
        return { photo: found, bytes: await downloadPhoto(account, found, limited) };
      },
    );
    const extension = imageTypeOf(bytes)?.replace("image/", "").replace("jpeg", "jpg");
    if (!extension) {
      throw new Refusal("What Pexels sent is not an image, so it was not kept. Try another query.");
    }

    const { path, text } = await saveImage(context, name, extension, bytes);
    const credit = `Photo by ${plainLine(photo.photographer)} on Pexels (${plainLine(photo.url)})`;
    const earlier = stage.tree.text(CREDITS)?.trimEnd() ?? "# Credits\n";
    await stage.write(CREDITS, `${earlier}\n- \`${path}\`: ${credit}\n`);
    return {
      text: `${text}\nAlt text: ${plainLine(photo.alt || query.query)}\nCredit, kept in ${CREDITS}; show it near the photo or in the footer: ${credit}`,
      details: { path },
    };
  },
});
