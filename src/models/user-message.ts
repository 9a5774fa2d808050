import { type Image, type Result, type Text, text, type UserMessage } from "./model.ts";

export function wordsIn(parts: { type: string; text?: string }[], separator = "\n"): string {
  return parts.flatMap((part) => (part.type === "text" ? (part.text ?? "") : [])).join(separator);
}

/** For APIs whose tool results hold text alone: the pictures of the results lead the rest of the message. */
export function splitResults({ parts }: UserMessage): { results: Result[]; rest: (Text | Image)[] } {
  const results = parts.filter((part) => part.type === "result");
  const images = results.flatMap((result) => result.parts.filter((part) => part.type === "image"));
  const rest = [
    ...(images.length > 0 ? [text("The pictures in those results:"), ...images] : []),
    ...parts.filter((part) => part.type !== "result"),
  ];
  return { results, rest };
}
