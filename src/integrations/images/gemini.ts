import { Refusal } from "../../platform/errors.ts";

export type GeminiAccount = { apiKey: string; url: string; model: string };

const FIXES: Record<number, string> = {
  400: "Tell the user to check GEMINI_API_KEY, and use CSS or SVG instead",
  401: "Tell the user to check GEMINI_API_KEY, and use CSS or SVG instead",
  403: "Tell the user to check GEMINI_API_KEY, and use CSS or SVG instead",
  404: "Tell the user to check STAGEWRIGHT_IMAGE_MODEL, and use CSS or SVG instead",
  429: "Its quota is used up, so don't ask again in this run; use CSS or SVG instead",
};

export async function generateImageBytes(
  { apiKey, url, model }: GeminiAccount,
  prompt: string,
  signal: AbortSignal,
): Promise<Buffer> {
  const { ApiError, GoogleGenAI } = await import("@google/genai");
  const gemini = new GoogleGenAI({
    apiKey,
    vertexai: false,
    // Preview models, which an operator may choose, are served only there.
    httpOptions: { baseUrl: url, apiVersion: "v1beta", retryOptions: { attempts: 1 } },
  });
  const request = {
    model,
    contents: prompt,
    config: { responseModalities: ["TEXT", "IMAGE"], abortSignal: signal },
  };
  const { candidates, promptFeedback } = await gemini.models.generateContent(request).catch((error) => {
    const fix = error instanceof ApiError && FIXES[error.status];
    throw fix
      ? new Refusal(`Gemini answered ${error.status}: ${error.message.slice(0, 300)}. ${fix}.`)
      : error;
  });

  const [candidate] = candidates ?? [];
  // A model that thinks may send drafts before the image itself.
  const data = candidate?.content?.parts?.findLast((part) => part.inlineData && !part.thought)?.inlineData
    ?.data;
  if (data) {
    return Buffer.from(data, "base64");
  }
  const reason = promptFeedback?.blockReason ?? candidate?.finishReason;
  const isBlocked = reason !== undefined && reason !== "STOP" && reason !== "NO_IMAGE";
  throw new Refusal(
    isBlocked
      ? `Gemini blocked this prompt (${reason}). Describe something else, with no real people, brands or violence.`
      : "Gemini made no image for this prompt. Describe a concrete picture: subject, setting and style.",
  );
}
