import { originalPositionFor, type TraceMap } from "@jridgewell/trace-mapping";
import type { MappedStack } from "./builder.ts";

export const MAX_FRAMES = 8;
const FRAME = /^\s*(?:at (?:async )?(?:(.+?) \()?|(.*?)@)(\w+:\/\/\S+?):(\d+):(\d+)\)?$/;

export type SourceMaps = {
  mapOf(scriptUrl: string): TraceMap | undefined | Promise<TraceMap | undefined>;
  /** The app's file that a source map's name stands for, if it is one. */
  fileOf(source: string): string | undefined;
};

/** A browser's stack trace with only the frames in the app's files, by their source lines. `maxLines` of it are read. */
export async function mapBrowserStack(
  stack: string,
  { maxLines, mapOf, fileOf }: SourceMaps & { maxLines: number },
): Promise<MappedStack> {
  const lines: string[] = [];
  const places: { file: string; line: number }[] = [];
  for (const text of stack.split("\n", maxLines)) {
    const frame = FRAME.exec(text.slice(0, 500));
    const map = frame && places.length < MAX_FRAMES && (await mapOf(frame[3] ?? ""));
    if (!frame) {
      lines.push(text);
    } else if (map) {
      const position = { line: Math.max(1, Number(frame[4])), column: Math.max(0, Number(frame[5]) - 1) };
      const { source, line, column } = originalPositionFor(map, position);
      const file = source && fileOf(source);
      if (file) {
        places.push({ file, line });
        lines.push(`    at ${frame[1] || frame[2] || "<anonymous>"} (${file}:${line}:${column + 1})`);
      }
    }
  }
  return { stack: lines.join("\n"), ...places[0] };
}
