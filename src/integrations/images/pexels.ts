import { z } from "zod";
import { Refusal } from "../../platform/errors.ts";
import { readLimited } from "../../platform/read-limited.ts";

const PEXELS_API = "https://api.pexels.com";

const IMAGE_HOST = "https://images.pexels.com";
const MAX_PHOTO_BYTES = 10 * 2 ** 20;

const photoSchema = z.object({
  url: z.string(),
  alt: z.string().nullish(),
  photographer: z.string(),
  src: z.record(z.string(), z.string()),
});

export type Photo = z.infer<typeof photoSchema>;
export type PexelsAccount = { apiKey: string; url: string };
export type PhotoQuery = { query: string; orientation?: "landscape" | "portrait" | "square" };

function refuseIfFailed(response: Response): Response {
  const fixes: Record<number, string> = {
    401: "Pexels refused the key. Tell the user to check PEXELS_API_KEY, and use CSS or SVG instead",
    403: "Pexels refused the key. Tell the user to check PEXELS_API_KEY, and use CSS or SVG instead",
    429: "Pexels's rate limit is used up. Don't search again in this run; use CSS or SVG instead",
  };
  if (!response.ok) {
    throw new Refusal(
      `${fixes[response.status] ?? "Pexels failed. Try once more, or do without a photo"} (HTTP ${response.status}).`,
    );
  }
  return response;
}

/** The best match, if there is one. */
export async function findPhoto(
  { apiKey, url }: PexelsAccount,
  { query, orientation }: PhotoQuery,
  signal: AbortSignal,
): Promise<Photo | undefined> {
  const { photos } = (await import("pexels")).createClient(apiKey);
  const base = url.replace(/(\/v1)?\/*$/, "");

  // The package hard-codes its URL, takes no signal, hides the status and doesn't encode the query.
  // It calls the global fetch before it returns, so nothing else can see this swap.
  const realFetch = globalThis.fetch;
  let searching: Promise<unknown>;
  globalThis.fetch = (address, init) => {
    const path = String(address).slice(PEXELS_API.length).replace("//", "/");
    return realFetch(base + path, { ...init, signal, redirect: "error" }).then(refuseIfFailed);
  };
  try {
    searching = photos.search({
      query: encodeURIComponent(query.toWellFormed()),
      per_page: 1,
      ...(orientation && { orientation }),
    });
  } finally {
    globalThis.fetch = realFetch;
  }
  return z.object({ photos: z.array(photoSchema) }).parse(await searching).photos[0];
}

/** `large2x` is 1,880 pixels wide at most: sharp as a hero image, and a fraction of the original's bytes. */
export async function downloadPhoto(
  { url }: PexelsAccount,
  { src }: Photo,
  signal: AbortSignal,
): Promise<Buffer> {
  const address = URL.parse(src.large2x ?? src.large ?? src.original ?? "");
  const allowedOrigins = url === PEXELS_API ? [IMAGE_HOST] : [IMAGE_HOST, new URL(url).origin];
  if (!address || !allowedOrigins.includes(address.origin)) {
    throw new Refusal(
      "The photo is not on Pexels's image host, so it was not downloaded. Try another query.",
    );
  }
  const { body } = refuseIfFailed(await fetch(address, { signal, redirect: "error" }));
  const bytes = await readLimited(body, MAX_PHOTO_BYTES);
  if (!bytes) {
    throw new Refusal(
      `The photo is over ${MAX_PHOTO_BYTES / 2 ** 20} MiB, so it was not kept. Try another query.`,
    );
  }
  return bytes;
}
