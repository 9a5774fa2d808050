import picomatch from "picomatch";

const MAX_LINE_LENGTH = 300;

export type GlobTask = { pattern: string; paths: string[] };
export type GrepTask = { pattern: string; flags: string; files: [string, string][]; most: number };

export function glob({ pattern, paths }: GlobTask): string[] {
  const matches = picomatch(pattern, { dot: true });
  return paths.filter((path) => matches(path));
}

export function grep({ pattern, flags, files, most }: GrepTask): string[] {
  const expression = new RegExp(pattern, flags);
  const found: string[] = [];
  for (const [path, text] of files) {
    for (const [index, line] of text.split(/\r?\n/).entries()) {
      if (
        expression.test(line) &&
        found.push(`${path}:${index + 1}:${line.slice(0, MAX_LINE_LENGTH)}`) > most
      ) {
        return found;
      }
    }
  }
  return found;
}
