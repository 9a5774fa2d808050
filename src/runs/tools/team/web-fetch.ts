import { webUrl } from "../../../integrations/web/fetch-page.ts";
import { Refusal } from "../../../platform/errors.ts";
import { webFetch } from "../studio/web-fetch.ts";
import { defineTool } from "../tool.ts";

/** The links in a person's text, each with and without the punctuation that may end its sentence. */
function linksIn(text: string): string[] {
  const found = text.match(/https?:\/\/[^\s<>"]+/gi) ?? [];
  return found
    .flatMap((link) => [link, link.replace(/[.,;:!?)\]'*]{1,5}$/, "")])
    .map((link) => URL.parse(link)?.href ?? "");
}

export const teamWebFetch = defineTool({
  ...webFetch,
  name: "web_fetch",
  uses: ["policy", "conversions", "spec", "user"],
  async run(input, context) {
    const { href } = webUrl(input.url);
    if (context.spec.webFetch === "off") {
      throw new Refusal("Fetching pages is off for this run. Ask the user for what you need.");
    }
    if (context.spec.webFetch === "ask" && !linksIn(context.user.words).includes(href)) {
      await context.user.approve("web_fetch", input, { url: href });
    }
    return webFetch.run(input, context);
  },
});
