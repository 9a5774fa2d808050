// Tells which of the places that spell a text is the one that was clicked.
import type { TextChange } from "../api/editor.ts";
import { lineAt } from "../preview/source-text.ts";
import type { Place } from "./shown-text.ts";
import { type Origin, TextOrigins } from "./text-origin.ts";

export type Found = Place & { path: string; source: string };
/** `mayBeData`: the clicked element can also show words that the code doesn't spell. */
export type Candidates = { places: Found[]; mayBeData: boolean };

type Click = Pick<TextChange, "file" | "line" | "tag" | "within">;

/** In a Vue, Svelte or HTML file, only text that directly follows the element's own tag. */
function followsTag({ source, start, quote }: Found, { line, tag }: Click): boolean {
  const opening = source.lastIndexOf("<", start);
  const name = /^<([\w.-]+)/.exec(source.slice(opening, start))?.[1];
  return !quote && name !== undefined && name === (tag ?? name) && lineAt(source, opening) === line;
}

export function clickedAmong(
  found: Found[],
  click: Click,
  read: (path: string) => string | undefined,
): Candidates {
  const { file, line, tag, within = [] } = click;
  const inFile = found.filter(({ path }) => path === file);
  if (!file) {
    // A click that the page can't place may be on anything.
    return { places: tag ? [] : found, mayBeData: false };
  }
  if (!line || /\.(vue|svelte|html)$/.test(file)) {
    return { places: inFile.filter((place) => !line || followsTag(place, click)), mayBeData: false };
  }

  const placesIn = ({ written }: Origin) =>
    found.filter((place) =>
      written.some(({ path, start, end }) => path === place.path && start <= place.start && place.end <= end),
    );
  const spellsIt = (origin: Origin) => placesIn(origin).length > 0;
  const origins = new TextOrigins(read, within)
    .at({ file, line }, tag)
    .flatMap(({ children, attributes }) => {
      const mayShowIt = [
        children.filter(spellsIt),
        children.filter(({ hasData }) => hasData),
        attributes.filter(spellsIt),
      ];
      return mayShowIt.find((some) => some.length > 0) ?? [];
    });
  return {
    places: [...new Set(origins.flatMap(placesIn))],
    mayBeData: origins.some(({ hasData }) => hasData),
  };
}
