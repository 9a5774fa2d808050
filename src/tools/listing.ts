/** At most `most` lines, then a note on how to see the rest. */
export function listing(lines: string[], most: number, howToNarrow: string): string {
  return lines.length > most
    ? [...lines.slice(0, most), `[There are more. ${howToNarrow}]`].join("\n")
    : lines.join("\n");
}
