import { isPdf } from "../../integrations/conversions.ts";
import { imageTypeOf, toWebp } from "../../integrations/images/images.ts";
import { Refusal } from "../../platform/errors.ts";
import { describeBytes } from "../../platform/policy/write-policy.ts";
import { notebookText } from "../../projects/stage/notebook.ts";
import { isBinary } from "../../projects/stage/text-file.ts";
import type { ToolContext, ToolReply } from "./tool.ts";

export const DEFAULT_LINES = 2000;

const MAX_LINE_LENGTH = 2000;
const MAX_CHARACTERS = 80_000;
// Models scale anything larger down.
const LONGEST_IMAGE_SIDE = 1568;

type File = { path: string; bytes: Buffer };
type Range = { offset?: number; limit?: number };

function numberedLines(text: string, { offset, limit = DEFAULT_LINES }: Range): string {
  const first = offset || 1;
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  if (first > lines.length) {
    throw new Refusal(`The file has ${lines.length} lines. Use an \`offset\` of at most ${lines.length}.`);
  }
  let shown = "";
  let next = first;
  for (const line of lines.slice(first - 1, first - 1 + limit)) {
    if (shown.length > MAX_CHARACTERS) {
      break;
    }
    shown += `${next}\t${line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}[line cut]` : line}\n`;
    next += 1;
  }
  return next > lines.length ? shown : `${shown}[${lines.length} lines in all. Go on with offset ${next}.]`;
}

export function showText({ path, bytes }: File, range: Range): ToolReply {
  if (isBinary(bytes)) {
    throw new Refusal(`${path} is a binary file of ${describeBytes(bytes.length)}. Refer to it by its path.`);
  }
  const text = new TextDecoder().decode(bytes);
  return { text: text === "" ? `${path} is empty.` : numberedLines(text, range), details: { path } };
}

/** Like `showText`, and also shows images, PDFs and notebooks. */
export async function showMedia(
  file: File,
  range: Range,
  { conversions, signal }: ToolContext<"conversions">,
): Promise<ToolReply> {
  const { path, bytes } = file;
  if (imageTypeOf(bytes)) {
    const image = { mediaType: "image/webp", bytes: await toWebp(bytes, LONGEST_IMAGE_SIDE) };
    return { text: `The image ${path}.`, images: [image], details: { path } };
  }
  if (isPdf(bytes)) {
    return { text: numberedLines(await conversions.pdfText(bytes, signal), range), details: { path } };
  }
  if (/\.ipynb$/i.test(path)) {
    return { text: numberedLines(notebookText(path, bytes), range), details: { path } };
  }
  return showText(file, range);
}
