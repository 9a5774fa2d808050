// What a tool call does, in the words of someone who uses the app and doesn't read its code.

const FORMS = {
  add: ["Adding", "Added"],
  ask: ["Asking", "Asked"],
  change: ["Changing", "Changed"],
  check: ["Checking", "Checked"],
  find: ["Finding", "Found"],
  let: ["Letting", "Let"],
  "look at": ["Looking at", "Looked at"],
  "look through": ["Looking through", "Looked through"],
  make: ["Making", "Made"],
  move: ["Moving", "Moved"],
  read: ["Reading", "Read"],
  remove: ["Removing", "Removed"],
  run: ["Running", "Ran"],
  search: ["Searching", "Searched"],
  try: ["Trying", "Tried"],
  use: ["Using", "Used"],
  write: ["Writing", "Wrote"],
} as const;

export type Verb = keyof typeof FORMS;

export const VERBS = Object.keys(FORMS) as Verb[];

export type StepWords = {
  verb: Verb;
  object: string;
  /** What it is for, where that isn't the verb and its object: "change the database". */
  goal?: string;
  /** `looks`: finding nothing is part of it. `asks`: it waits for the user. `finishes`: it may end the run. */
  kind?: "looks" | "asks" | "finishes";
};

export const doing = ({ verb, object }: StepWords): string => `${FORMS[verb][0]} ${object}`;
export const done = ({ verb, object }: StepWords): string => `${FORMS[verb][1]} ${object}`;
export const goalOf = ({ verb, object, goal }: StepWords): string => goal ?? `${verb} ${object}`;

const MAX_NAMED = 3;

export function inWords(name: string): string {
  return name
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, "$1 $2")
    .replace(/[^\p{L}\d]+/gu, " ")
    .trim()
    .toLowerCase()
    .replace(/\b(sign|log|check) (ins?|up|out)\b/, "$1-$2");
}

/** "src/pages/SignIn.tsx" gives "the sign-in page". */
export function fileInWords(path: string): string {
  const folders = path.split("/");
  const file = folders.pop() ?? "";
  const stem = file.replace(/\.\w+$/, "");
  const parent = folders.findLast((folder) => !/^[([]/.test(folder)) ?? "";
  const takesFolderName = /^(index|\+?page)$/i.test(stem);
  const isRoot = /^(app|routes|pages|src|)$/.test(parent);
  const name = inWords(takesFolderName ? (isRoot ? "home" : parent) : stem);
  const rules: [RegExp, string][] = [
    [/^journeys\//, `the saved check “${name}”`],
    [/^supabase\/functions\//, `the “${inWords(folders[2] ?? stem)}” function`],
    [/\.css$/, "the app's look"],
    [/\.(png|jpe?g|webp|gif|svg|avif|ico)$/i, `the picture “${name}”`],
    [/(^|\/)App\.\w+$/, "the app's main screen"],
    [/(^|\/)\+?layout\.\w+$/, "the layout"],
    [/(^|\/)use[A-Z-][^/]*$/, `the logic for ${name.replace(/^use /, "")}`],
    [
      /\/pages\/|(\+|\/)page\.|Page\.|\/(sign|log)-?(in|up)\.\w+x$/i,
      `the ${name.replace(/ page$/, "")} page`,
    ],
    [/\.([jt]sx|svelte|vue)$/, `the ${name}`],
    [/\.[cm]?[jt]s$/, `the code for ${name}`],
  ];
  return rules.find(([pattern]) => pattern.test(path))?.[1] ?? (file || "a file");
}

/** The first few, and how many more there are. */
export function named(names: string[]): string {
  const all = [...new Set(names)];
  const shown = all.length > MAX_NAMED ? [...all.slice(0, MAX_NAMED), `${all.length - MAX_NAMED} more`] : all;
  return new Intl.ListFormat("en-GB").format(shown);
}
