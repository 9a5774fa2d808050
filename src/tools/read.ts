import { z } from "zod";
import { Refusal } from "../errors.ts";
import { describeBytes } from "../policy/write-policy.ts";
import { isBinary } from "../stage/text-file.ts";
import { defineTool } from "./tool.ts";

const DEFAULT_LINES = 2000;
const MAX_LINE_LENGTH = 2000;
const MAX_CHARACTERS = 80_000;

function numberedLines(text: string, first: number, count: number): string {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  if (first > lines.length) {
    throw new Refusal(`The file has ${lines.length} lines. Use an \`offset\` of at most ${lines.length}.`);
  }
  let shown = "";
  let next = first;
  for (const line of lines.slice(first - 1, first - 1 + count)) {
    if (shown.length > MAX_CHARACTERS) {
      break;
    }
    shown += `${next}\t${line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}[line cut]` : line}\n`;
    next += 1;
  }
  return next > lines.length ? shown : `${shown}[${lines.length} lines in all. Go on with offset ${next}.]`;
}

export const read = defineTool({
  name: "Read",
  description:
    "Read a text file. Each line starts with its number and a tab, which are not part of the file.",
  input: z.object({
    file_path: z.string().describe("Relative to the project root"),
    offset: z.number().int().min(0).optional().describe("The first line, from 1"),
    limit: z.number().int().positive().optional().describe(`How many lines. Default ${DEFAULT_LINES}`),
  }),
  async run({ file_path, offset, limit = DEFAULT_LINES }, { stage }) {
    const { path, bytes } = stage.read(file_path);
    if (isBinary(bytes)) {
      throw new Refusal(
        `${path} is a binary file of ${describeBytes(bytes.length)}. Refer to it by its path.`,
      );
    }
    const text = new TextDecoder().decode(bytes);
    return {
      text: text === "" ? `${path} is empty.` : numberedLines(text, offset || 1, limit),
      details: { path },
    };
  },
});
