import sharp from "sharp";
import { serveOnLoopback } from "./loopback.ts";

const picture = () => sharp({ create: { width: 64, height: 48, channels: 3, background: "teal" } });

/** Pexels's search API and image host. The query picks the behaviour. */
export async function startFakePexels(otherHost) {
  const jpeg = await picture().jpeg().toBuffer();
  const files = {
    huge: () => new Response(Buffer.concat([jpeg, Buffer.alloc(11 * 2 ** 20)])),
    markup: () => new Response("<svg></svg>", { headers: { "content-type": "image/jpeg" } }),
    moved: () => Response.redirect(`${otherHost}/a.jpeg`),
  };
  const searches = [];
  const origin = await serveOnLoopback((request) => {
    const url = new URL(request.url);
    if (url.pathname !== "/v1/search") {
      return (
        files[url.searchParams.get("kind")]?.() ??
        new Response(jpeg, { headers: { "content-type": "image/jpeg" } })
      );
    }
    const query = url.searchParams.get("query");
    searches.push(Object.fromEntries(url.searchParams));
    if (request.headers.get("authorization") !== "pexels-key-for-tests" || query === "unauthorized") {
      return Response.json({ status: 401, code: "Unauthorized" }, { status: 401 });
    }
    if (query === "limited") {
      return Response.json({ error: "Rate limit exceeded" }, { status: 429 });
    }
    const file = `${query === "elsewhere" ? otherHost : origin}/photos/1.jpeg?kind=${encodeURIComponent(query)}`;
    const photo = {
      id: 1,
      width: 4000,
      height: 3000,
      url: "https://www.pexels.com/photo/1/",
      photographer: "Test Photographer",
      photographer_url: "https://www.pexels.com/@test",
      alt: "A teal wall",
      src: { original: `${origin}/photos/1.jpeg?kind=huge`, large2x: file, large: file },
    };
    const photos = query === "nothing" ? [] : [photo];
    return Response.json({ page: 1, per_page: 1, total_results: photos.length, photos });
  });
  return { searches, env: { PEXELS_API_KEY: "pexels-key-for-tests", STAGEWRIGHT_PEXELS_URL: origin } };
}

/** Gemini's generateContent. The prompt picks the behaviour. */
export async function startFakeGemini() {
  const inlineData = { mimeType: "image/png", data: (await picture().png().toBuffer()).toString("base64") };
  const failure = (code, status) =>
    Response.json({ error: { code, status, message: status } }, { status: code });
  const origin = await serveOnLoopback(async (request) => {
    if (request.headers.get("x-goog-api-key") !== "gemini-key-for-tests") {
      return failure(400, "INVALID_ARGUMENT");
    }
    if (!/^\/v1beta\/models\/gemini-[\w.-]+-image:generateContent$/.test(new URL(request.url).pathname)) {
      return failure(404, "NOT_FOUND");
    }
    const answers = {
      forbidden: () => Response.json({ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } }),
      unsafe: () => Response.json({ candidates: [{ finishReason: "IMAGE_SAFETY" }] }),
      limited: () => failure(429, "RESOURCE_EXHAUSTED"),
    };
    const content = { role: "model", parts: [{ text: "Here it is." }, { inlineData }] };
    const prompt = (await request.json()).contents[0].parts[0].text;
    return answers[prompt]?.() ?? Response.json({ candidates: [{ content, finishReason: "STOP" }] });
  });
  return { env: { GEMINI_API_KEY: "gemini-key-for-tests", STAGEWRIGHT_GEMINI_URL: origin } };
}
