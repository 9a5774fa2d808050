export type SourceEntry = { path: string; size: number; isLink: boolean };

/** Files on offer for import. They are listed first, so that only those worth keeping are ever read. */
export type Source<Entry extends SourceEntry = SourceEntry> = {
  /** The title of the project that it is an export of. */
  title?: string;
  /** The repository's name. */
  name?: string;
  entries: Entry[];
  read(entries: Entry[]): Promise<Buffer[]>;
};
