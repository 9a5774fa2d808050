import { z } from "zod";
import { withDeadline } from "../../../integrations/deadline.ts";
import { searchWeb } from "../../../integrations/web/web-search.ts";
import { defineTool } from "../tool.ts";

export const webSearch = defineTool({
  name: "WebSearch",
  description: "Search the web. Answers with titles, URLs and snippets.",
  input: z.object({ query: z.string().trim().min(1).max(400) }),
  step: ({ query }) => ({ verb: "search", object: `the web for “${query}”` }),
  effect: "reads",
  uses: ["settings", "policy"],
  async run({ query }, { settings, policy, signal }) {
    const limit = { what: "The search", seconds: policy.web.seconds, signal };
    const hits = await withDeadline(limit, (limited) => searchWeb(settings.search, query, limited));
    return {
      text:
        hits.map(({ title, url, snippet }) => `${title}\n${url}\n${snippet}`).join("\n\n") ||
        "No results. Try other words.",
    };
  },
});
