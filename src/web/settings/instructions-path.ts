import type { FileList } from "../../api/client.ts";

const INSTRUCTIONS = "AGENTS.md";

export function instructionsPath(files: FileList["files"]): string {
  return files.find(({ path }) => path.toLowerCase() === INSTRUCTIONS.toLowerCase())?.path ?? INSTRUCTIONS;
}
