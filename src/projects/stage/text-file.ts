import { isUtf8 } from "node:buffer";
import { Refusal } from "../../platform/errors.ts";

const BOM = "\uFEFF";

export function isBinary(bytes: Buffer): boolean {
  return bytes.subarray(0, 8000).includes(0);
}

/** The text of a file that is about to change, with its byte order mark still in place. */
export function editableText(path: string, bytes: Buffer): string {
  if (isBinary(bytes) || !isUtf8(bytes)) {
    throw new Refusal(`${path} is not UTF-8 text, so an edit would damage it. Replace it whole with Write.`);
  }
  return bytes.toString("utf8");
}

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** `text` with the line ending that most lines of `model` have. */
export function withEndingsOf(model: string, text: string): string {
  const crlfLines = model.split("\r\n").length - 1;
  const allLines = model.split("\n").length - 1;
  return crlfLines * 2 > allLines ? withLf(text).replaceAll("\n", "\r\n") : withLf(text);
}
