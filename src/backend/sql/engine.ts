import type { AppDatabase } from "./database.ts";

/** A database as a snapshot or a backup stores it: PGlite's folder, or the parts of a dump. */
export type ImageFormat = "folder" | "rows";
export type Image = { format: ImageFormat; parts: AsyncIterable<Buffer> };

/** A throwaway database in PGlite, on this machine. */
export interface Copy {
  readonly dir: string;
  readonly database: AppDatabase;
  /** Leaves the folder ready to be moved. */
  stop(): Promise<void>;
  remove(): Promise<void>;
}

/** Where environments' embedded databases are. An id starts with its project's. */
export interface Engine {
  /** Whether a long read on one connection leaves the others free. */
  readonly hasManyConnections: boolean;
  /** Makes a database, empty or of the copy, which is then used up. It replaces what a crash left under that id. */
  create(id: string, copy?: Copy): Promise<void>;
  open(id: string, isLive?: boolean): AppDatabase;
  /** Whether it has a process of its own now, and the way to end that until its next use. */
  isUp(id: string): boolean;
  rest(id: string): Promise<void>;
  /** These two read one moment's state, and hold up no request. */
  copy(id: string): Promise<Copy>;
  image(id: string): Image;
  list(): Promise<string[]>;
  remove(id: string): Promise<void>;
  close(): Promise<void>;
}

export const isDatabaseId = (text: string): boolean =>
  /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-[0-9a-f]{8})?$/.test(text);
