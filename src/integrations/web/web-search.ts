import { z } from "zod";
import { withBasicAuth } from "../../platform/basic-auth.ts";
import { Refusal } from "../../platform/errors.ts";

const BRAVE_API = "https://api.search.brave.com";
const MAX_RESULTS = 8;

const hitsSchema = z.array(
  z.object({
    title: z.string(),
    url: z.string(),
    content: z.string().nullish(),
    description: z.string().nullish(),
  }),
);
// SearXNG answers with `results`, and Brave with `web.results`.
const answerSchema = z.object({
  results: hitsSchema.optional(),
  web: z.object({ results: hitsSchema }).optional(),
});

export type SearchSettings = { url?: string; braveKey?: string };
export type SearchHit = { title: string; url: string; snippet: string };

function searchRequest({ url, braveKey }: SearchSettings, query: string): Request {
  const base = url?.replace(/\/+$/, "");
  if (braveKey) {
    const parameters = new URLSearchParams({
      q: query,
      count: String(MAX_RESULTS),
      text_decorations: "false",
    });
    const headers = { accept: "application/json", "x-subscription-token": braveKey };
    return new Request(`${base ?? BRAVE_API}/res/v1/web/search?${parameters}`, { headers });
  }
  if (base) {
    const searxng = withBasicAuth(`${base}/search?${new URLSearchParams({ q: query, format: "json" })}`);
    return new Request(searxng.url, { headers: searxng.headers });
  }
  throw new Refusal(
    "Web search is off until the operator sets BRAVE_API_KEY, or STAGEWRIGHT_SEARCH_URL for a SearXNG server.",
  );
}

export async function searchWeb(
  settings: SearchSettings,
  query: string,
  signal: AbortSignal,
): Promise<SearchHit[]> {
  const response = await fetch(searchRequest(settings, query), { signal, redirect: "error" });
  if (!response.ok) {
    const setUp = settings.braveKey ? "BRAVE_API_KEY" : "that SearXNG has the json format turned on";
    const fix = response.status === 429 ? "Its rate limit is used up" : `Tell the user to check ${setUp}`;
    throw new Refusal(`The search provider answered ${response.status}. ${fix}, and go on without it.`);
  }
  const { results, web } = answerSchema.parse(await response.json());
  return (results ?? web?.results ?? [])
    .slice(0, MAX_RESULTS)
    .map(({ title, url, content, description }) => ({
      title,
      url,
      snippet: (content ?? description ?? "").slice(0, 500),
    }));
}
