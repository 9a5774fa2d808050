import { SAMPLE_PASSWORD, type Step } from "../../api/journeys.ts";
import type { PageTheme } from "./theme-tokens.ts";

export type PickedElement = { tag: string; text: string; file?: string; line?: number };
export type TextBox = { left: number; top: number; width: number; fontSize: number; fontWeight: number };
export type PickedText = PickedElement & { box: TextBox; within: { file: string; line: number }[] };
export type RuntimeError = { message: string; stack: string };
export type StoredItems = Record<string, string>;

export type PreviewMessage =
  | ({ type: "error" } & RuntimeError)
  | ({ type: "picked" } & PickedElement)
  | ({ type: "text" } & PickedText)
  | ({ type: "theme" } & PageTheme)
  | { type: "step"; step: Step }
  | { type: "recording"; mode: string }
  | { type: "unpicked" }
  | { type: "storage"; items: StoredItems }
  | { type: "location"; path: string };

type Fields = Record<string, unknown>;

function text(value: unknown, most: number): string {
  return typeof value === "string" ? value.slice(0, most) : "";
}

function texts(value: unknown): Record<string, string> {
  const entries = Object.entries({ ...(value as object) });
  return Object.fromEntries(
    entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"),
  );
}

function element(data: Fields, mostText: number): PickedElement {
  const line = typeof data.line === "number" ? data.line : undefined;
  return { tag: text(data.tag, 40), text: text(data.text, mostText), file: text(data.file, 400), line };
}

function places(value: unknown): PickedText["within"] {
  return (Array.isArray(value) ? value.slice(0, 20) : []).flatMap((fields) => {
    const { file, line } = element({ ...fields }, 0);
    return file && line ? [{ file, line }] : [];
  });
}

function box(value: unknown): TextBox {
  const fields: Fields = { ...(value as object) };
  const size = (name: string) => Math.max(0, Number(fields[name]) || 0);
  return {
    left: size("left"),
    top: size("top"),
    width: size("width"),
    fontSize: size("fontSize"),
    fontWeight: size("fontWeight"),
  };
}

function step(data: Fields): Step | undefined {
  const name = text(data.name, 500).trim();
  const within = text(data.in, 500).trim();
  const nth = Number.isInteger(data.nth) ? Number(data.nth) : 1;
  const narrowing = { ...(within && { in: within }), ...(nth > 1 && { nth }) };
  switch (name && data.action) {
    case "click":
      return { click: name, ...narrowing };
    case "fill":
      return { fill: name, with: text(data.value, 10_000), ...narrowing };
    case "password":
      return { fill: name, with: SAMPLE_PASSWORD, ...narrowing };
    case "upload":
      return { upload: name, ...narrowing };
    case "press":
      return name === "Enter" || name === "Escape" ? { press: name } : undefined;
    case "see":
      return { see: name };
    default:
      return undefined;
  }
}

/** The previewed app is an agent's code and can post anything, so every field is checked. */
export function readPreviewMessage(data: Fields | null): PreviewMessage | undefined {
  if (data?.source !== "stagewright") {
    return undefined;
  }
  switch (data.type) {
    case "error":
      return { type: "error", message: text(data.message, 1000), stack: text(data.stack, 3000) };
    case "picked":
      return { type: "picked", ...element(data, 200) };
    case "text":
      return { type: "text", ...element(data, 2000), box: box(data.box), within: places(data.within) };
    case "step": {
      const taken = step(data);
      return taken && { type: "step", step: taken };
    }
    case "recording":
      return { type: "recording", mode: text(data.mode, 10) };
    case "unpicked":
      return { type: "unpicked" };
    case "storage":
      return { type: "storage", items: texts(data.items) };
    case "theme":
      return {
        type: "theme",
        tokens: texts(data.tokens),
        fonts: Object.values(texts(data.fonts)),
        isDark: data.isDark === true,
      };
    case "location":
      return { type: "location", path: text(data.path, 2000) };
    default:
      return undefined;
  }
}
