import { Refusal } from "../errors.ts";

const MAX_PATH_LENGTH = 400;
const MAX_NAME_BYTES = 200;
const MAX_DEPTH = 20;

// What file systems take, less room for the folder that holds the project.
const DISK_NAME_BYTES = 255;
const DISK_PATH_BYTES = 3000;

const INVISIBLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/u;

/** Names that some file system reads as another file. Each is tested against the folded name. */
const AMBIGUOUS_NAMES: [RegExp, string][] = [
  [/[\\/]/, "has a backslash or a look-alike of a slash. Separate folders with /"],
  [/^\.\.$/, 'has ".." in it. Give the path from the project root, such as src/App.tsx'],
  [/[.\s]$|^\s/, "has a name that ends in a dot or has a space at its edge. Remove it"],
  [/[<>:"|?*]/, 'has one of < > : " | ? *, which not every system can store. Rename it'],
  [
    /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|^[^.]{1,6}~\d+(\.|$)/,
    "has a name that Windows reserves. Rename it",
  ],
];

/** The form in which two spellings of one file are equal on the most forgiving file system. */
export function fold(path: string): string {
  if (/^[ -~]*$/.test(path)) {
    return path.toLowerCase();
  }
  return path.normalize("NFKC").toUpperCase().toLowerCase().normalize("NFKC");
}

/** `a/b/c` gives `a`, `a/b` and `a/b/c`. */
export function pathAndParents(path: string): string[] {
  return path.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));
}

/** Says which of a commit's paths no disk can hold, if any. */
export function unstorableFault(paths: Iterable<string>): string | undefined {
  for (const path of paths) {
    const hasLongName = path.split("/").some((name) => Buffer.byteLength(name) > DISK_NAME_BYTES);
    if (hasLongName || Buffer.byteLength(path) > DISK_PATH_BYTES) {
      const limit = hasLongName ? `a name over ${DISK_NAME_BYTES}` : `over ${DISK_PATH_BYTES}`;
      return `The path ${JSON.stringify(`${path.slice(0, 80)}…`)} has ${limit} bytes, which is too long for a disk. Rename it in a clone and push, or restore an earlier commit.`;
    }
  }
  return undefined;
}

/** The one plain spelling of a path inside the project (`""` for its root), or a refusal. */
export function plainPath(spelled: string): string {
  if (spelled.length > MAX_PATH_LENGTH) {
    throw new Refusal(`The path is longer than ${MAX_PATH_LENGTH} characters. Use a shorter one.`);
  }
  const refuse = (why: string) => new Refusal(`The path ${JSON.stringify(spelled)} ${why}.`);
  if (INVISIBLE.test(spelled)) {
    throw refuse("has a control or invisible character. Remove it");
  }
  if (/^(\/|~(\/|$)|[a-z]:)/i.test(spelled)) {
    throw refuse("is absolute. Give it relative to the project root, such as src/App.tsx");
  }
  const names = spelled
    .normalize("NFC")
    .split("/")
    .filter((name) => name !== "" && name !== ".");
  if (names.length > MAX_DEPTH || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    throw refuse(`is over ${MAX_DEPTH} folders deep or has a name over ${MAX_NAME_BYTES} bytes. Shorten it`);
  }
  for (const [pattern, why] of AMBIGUOUS_NAMES) {
    if (names.some((name) => pattern.test(fold(name)))) {
      throw refuse(why);
    }
  }
  return names.join("/");
}
