// What a page's CSS variables mean to someone who wants to change its look.
import { formatHex, hsl } from "culori";

export type Tokens = Record<string, string>;
export type PageTheme = { tokens: Tokens; fonts: string[]; isDark: boolean };

// shadcn's older themes store the inside of hsl().
const BARE_HSL = /^[\d.]+(deg)? [\d.]+% [\d.]+%$/;
const NOT_THE_THEMES = /^--(tw-|color-(white|black)$|color-[a-z]+-\d{2,3}$)/;
const FIRST = ["Primary", "Primary text", "Background", "Text", "Card", "Secondary", "Accent", "Border"];
const REM_PX = 16;
// Tailwind's steps, as shares of `lg`.
const RADIUS_STEPS = { xs: 0.25, sm: 0.5, md: 0.75, lg: 1, xl: 1.5, "2xl": 2, "3xl": 3 };

const SYSTEM_FONTS = {
  "System sans": "ui-sans-serif, system-ui, sans-serif",
  "Book serif": '"Iowan Old Style", "Palatino Linotype", Georgia, serif',
  Rounded: 'ui-rounded, "Arial Rounded MT Bold", system-ui, sans-serif',
  Humanist: 'Seravek, "Gill Sans", Calibri, sans-serif',
  Typewriter: "ui-monospace, Menlo, Consolas, monospace",
};

export function hexOf(value: string): string | undefined {
  // A bare number, such as a font's weight, would pass for hex digits.
  return /^[\d.]+$/.test(value) ? undefined : formatHex(BARE_HSL.test(value) ? `hsl(${value})` : value);
}

/** The colour, written the way that the token is used. */
export function colourLike(present: string, hex: string): string {
  const { h = 0, s = 0, l = 0 } = hsl(hex) ?? {};
  const short = (value: number) => Number(value.toFixed(1));
  return BARE_HSL.test(present) ? `${short(h)} ${short(s * 100)}% ${short(l * 100)}%` : hex;
}

function labelOf(name: string): string {
  const words = name
    .replace(/^--(color-)?/, "")
    .replace("foreground", "text")
    .replaceAll("-", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** The ones that matter most come first. Tailwind's `--color-x` is what pages use, where there is an `--x` too. */
export function coloursOf(tokens: Tokens): { name: string; label: string; isMain: boolean }[] {
  const names = Object.keys(tokens).filter(
    (name) =>
      !NOT_THE_THEMES.test(name) && hexOf(tokens[name] ?? "") && !tokens[name.replace("--", "--color-")],
  );
  const rank = (label: string) => (FIRST.includes(label) ? FIRST.indexOf(label) : FIRST.length);
  return names
    .map((name) => ({ name, label: labelOf(name), isMain: FIRST.includes(labelOf(name)) }))
    .sort((a, b) => rank(a.label) - rank(b.label));
}

export function fontsOf({ tokens, fonts }: PageTheme): { names: [string, string][]; choices: Tokens } {
  const names = Object.keys(tokens).filter(
    (name) => /^--font-(?!weight|mono)[a-z]+$/.test(name) && tokens[name],
  );
  const loaded = fonts.map((family) => [family.replace(/ Variable$/, ""), `"${family}", sans-serif`]);
  return {
    names: names.map((name) => [
      name,
      name === "--font-sans" ? "Font" : `${labelOf(name.replace("font-", ""))} font`,
    ]),
    choices: { ...Object.fromEntries(loaded), ...SYSTEM_FONTS },
  };
}

function radiusShares(tokens: Tokens): [string, number][] {
  const steps = Object.entries(RADIUS_STEPS).map(([step, share]): [string, number] => [
    `--radius-${step}`,
    share,
  ]);
  return tokens["--radius"] ? [["--radius", 1]] : steps.some(([name]) => tokens[name]) ? steps : [];
}

/** In pixels, if the page has a token for it. */
export function radiusOf(tokens: Tokens): number | undefined {
  const [name, share = 1] = radiusShares(tokens).find(([each]) => tokens[each]) ?? [];
  const value = name && tokens[name];
  return value
    ? Math.round(((Number.parseFloat(value) || 0) * (value.endsWith("em") ? REM_PX : 1)) / share)
    : undefined;
}

export function withRadius(tokens: Tokens, pixels: number): Tokens {
  return Object.fromEntries(
    radiusShares(tokens).map(([name, share]) => [name, `${(pixels * share) / REM_PX}rem`]),
  );
}
