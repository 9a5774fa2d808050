/** At most `most` lines, then a note on how to see the rest. */
export function listing(lines: string[], most: number, howToNarrow: string): string {
  return lines.length > most
    ? [...lines.slice(0, most), `[There are more. ${howToNarrow}]`].join("\n")
    : lines.join("\n");
}

/** At most `most` characters, then a note that there were more. */
export function excerpt(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}\n[The rest is left out.]` : text;
}
