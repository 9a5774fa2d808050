// What a publish keeps of a public page. It comes from the app's own page, so it is checked like any input.
import { z } from "zod";

export const KEPT_TAGS = [
  "a",
  "article",
  "blockquote",
  "dd",
  "dl",
  "dt",
  "footer",
  "h1",
  "h2",
  "h3",
  "h4",
  "h5",
  "h6",
  "header",
  "img",
  "li",
  "main",
  "nav",
  "ol",
  "p",
  "section",
  "table",
  "td",
  "th",
  "tr",
  "ul",
] as const;

const text = (most: number) =>
  z.string().transform((given) => given.slice(0, most).toWellFormed().replaceAll("\0", ""));
const markSchema = z.object({
  tag: z.enum(KEPT_TAGS),
  isEnd: z.boolean().optional(),
  link: text(2000).optional(),
  label: text(300).optional(),
});

export const pageContentSchema = z.object({
  title: text(300),
  language: text(35),
  heading: text(200),
  /** Its first paragraph of some length. */
  lead: text(500),
  asksForPassword: z.boolean(),
  /** An address on the page's own origin is given as its path. */
  tags: z.array(z.tuple([text(60), text(2000)])).max(100),
  structuredData: z.array(text(50_000)).max(10),
  content: z.array(z.union([text(10_000), markSchema])).max(20_000),
});

export type PageContent = z.infer<typeof pageContentSchema>;

/** A page is not at its address if it went elsewhere, or only the router's catch-all took it. */
export type PageCapture = PageContent & { path: string; isAtItsAddress: boolean };

/** `routes` are the router's own patterns, and `guesses` those that the source seems to name. */
export type Captured = { pages: PageCapture[]; routes: string[]; guesses: string[]; screenshot?: Uint8Array };
