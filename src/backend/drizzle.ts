// Migrations in Drizzle's folder, where Lovable writes them. They are counted from 0000, and follow Supabase's.
import { z } from "zod";

export const DRIZZLE = "drizzle/migrations";
export const JOURNAL = `${DRIZZLE}/meta/_journal.json`;

/** Starts the version of each such file, which puts it after any timestamp. */
const MARK = "9".repeat(14);

const journalSchema = z.looseObject({
  version: z.string().optional(),
  dialect: z.string(),
  entries: z.array(z.looseObject({ idx: z.number(), when: z.number(), tag: z.string() })),
});

/** The last digit makes room for an import's stand-in after a file, so that it takes no number from the app. */
export function drizzleVersion(number: string, isStandIn = false): string {
  return `${MARK}${number}${Number(isStandIn)}`;
}

/** The number in the file's name. Undefined for a version that isn't Drizzle's. */
export function drizzleNumber(version: string): string | undefined {
  return version.startsWith(MARK) ? version.slice(MARK.length, -1) : undefined;
}

export function readJournal(text: string | undefined): z.infer<typeof journalSchema> | undefined {
  try {
    const parsed: unknown = JSON.parse(text ?? "");
    // Parsing would put the keys in another order.
    return journalSchema.safeParse(parsed).success ? (parsed as z.infer<typeof journalSchema>) : undefined;
  } catch {
    return undefined;
  }
}

/** Drizzle serves SQLite and MySQL from the same folder. */
export function isForPostgres(journal: string | undefined): boolean {
  return /^(pg|postgres)/.test(readJournal(journal)?.dialect ?? "pg");
}

/** Changes to files, with the journal's among them. Drizzle runs only the files that it lists. */
export function withJournal<Changes extends Record<string, string | null>>(
  tree: { text(path: string): string | undefined },
  changes: Changes,
): Changes {
  const journal = readJournal(tree.text(JOURNAL));
  const tags = Object.entries(changes).flatMap(([path, sql]) =>
    path.startsWith(`${DRIZZLE}/`) && path.endsWith(".sql")
      ? [{ tag: path.slice(DRIZZLE.length + 1, -".sql".length), isKept: sql !== null }]
      : [],
  );
  if (!journal || tags.length === 0) {
    return changes;
  }
  const entries = journal.entries.filter(
    (entry) => !tags.some(({ tag, isKept }) => tag === entry.tag && !isKept),
  );
  for (const { tag } of tags.filter((each) => each.isKept && !entries.some(({ tag }) => tag === each.tag))) {
    const last = entries.at(-1);
    entries.push({
      idx: Math.max((last?.idx ?? -1) + 1, Number(/^\d{1,6}(?!\d)/.exec(tag)?.[0] ?? 0)),
      version: journal.version,
      when: Math.max(Date.now(), (last?.when ?? 0) + 1),
      tag,
      breakpoints: true,
    });
  }
  const isSame = JSON.stringify(entries) === JSON.stringify(journal.entries);
  return isSame ? changes : { ...changes, [JOURNAL]: JSON.stringify({ ...journal, entries }, null, 2) };
}
