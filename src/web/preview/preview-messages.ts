export type PickedElement = { tag: string; text: string; file?: string; line?: number };
export type RuntimeError = { message: string; stack: string };

export type PreviewMessage =
  | ({ type: "error" } & RuntimeError)
  | ({ type: "picked" } & PickedElement)
  | { type: "location"; path: string };

function text(value: unknown, most: number): string {
  return typeof value === "string" ? value.slice(0, most) : "";
}

/** The previewed app is an agent's code and can post anything, so every field is checked. */
export function readPreviewMessage(data: Record<string, unknown> | null): PreviewMessage | undefined {
  if (data?.source !== "stagewright") {
    return undefined;
  }
  switch (data.type) {
    case "error":
      return { type: "error", message: text(data.message, 1000), stack: text(data.stack, 3000) };
    case "picked": {
      const line = typeof data.line === "number" ? data.line : undefined;
      return {
        type: "picked",
        tag: text(data.tag, 40),
        text: text(data.text, 200),
        file: text(data.file, 400),
        line,
      };
    }
    case "location":
      return { type: "location", path: text(data.path, 2000) };
    default:
      return undefined;
  }
}
