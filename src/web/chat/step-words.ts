// Says what a tool call does, in the words of someone who uses the app and doesn't read its code.
import { listed } from "../ui/wording.ts";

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

export type Deed = { verb: keyof typeof FORMS; object: string };

export const doing = ({ verb, object }: Deed): string => `${FORMS[verb][0]} ${object}`;
export const done = ({ verb, object }: Deed): string => `${FORMS[verb][1]} ${object}`;

const MAX_NAMED = 3;
const MAX_OBJECT_LENGTH = 120;
const TABLE =
  /\b(?:(?:create|alter|drop) table(?: if(?: not)? exists)?|policy (?:"[^"]*"|\w+) on) (?:only )?(?:"?\w+"?\.)?"?(\w+)/gi;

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

function named(names: string[]): string {
  const all = [...new Set(names)];
  return listed(
    all.length > MAX_NAMED ? [...all.slice(0, MAX_NAMED), `${all.length - MAX_NAMED} more`] : all,
  );
}

function migration(sql: string): Deed {
  const tables = [...sql.slice(0, 50_000).replace(/\s+/g, " ").matchAll(TABLE)].map(([, name = ""]) =>
    inWords(name),
  );
  const isAboutAccess = tables.length > 0 && /\bcreate\s+(table|policy)\b/i.test(sql);
  return {
    verb: "check",
    object: isAboutAccess
      ? `who can read ${named(tables)}`
      : `a change to ${named(tables) || "the database"}`,
  };
}

/** An agent's arguments may be anything, so each is read as text. `diff` tells a new file from a changed one. */
export function deedOf(tool: string, input: unknown, diff?: string): Deed {
  const values: Record<string, unknown> = { ...(input as object) };
  const text = (...names: string[]) =>
    String(names.map((name) => values[name]).find((value) => typeof value === "string") ?? "");
  const short = (...names: string[]) => text(...names).slice(0, MAX_OBJECT_LENGTH);
  const file = fileInWords(short("file_path", "path", "notebook_path", "from", "source"));
  const page = ["", "/"].includes(text("path")) ? "the home page" : `the page ${short("path")}`;
  switch (tool) {
    case "Read":
    case "Glob":
    case "Grep":
    case "read_file":
    case "list_dir":
    case "search_files":
      return { verb: "look through", object: "the project" };
    case "Write":
    case "create_file":
      return { verb: !diff ? "write" : /^@@ -0,0 /m.test(diff) ? "add" : "change", object: file };
    case "Edit":
    case "edit_file":
    case "NotebookEdit":
      return { verb: "change", object: file };
    case "Delete":
    case "delete_file":
      return { verb: "remove", object: file };
    case "Move":
    case "move_file":
      return { verb: "move", object: file };
    case "create_directory":
    case "delete_directory":
      return { verb: tool === "create_directory" ? "make" : "remove", object: `the folder ${short("path")}` };
    case "db_migrate":
      return migration(text("sql"));
    case "npm_install":
      return { verb: "add", object: named([values.packages ?? "a package"].flat().map(String)) };
    case "auth_pattern":
      return { verb: "read", object: "how to add sign-in" };
    case "load_skill":
      return { verb: "read", object: `the guide to ${inWords(short("name", "skill"))}` };
    case "search_pexels":
      return { verb: "find", object: `a photo of ${short("query")}` };
    case "generate_image":
      return { verb: "make", object: "a picture" };
    case "take_screenshot":
      return { verb: "look at", object: page };
    case "get_console_logs":
      return { verb: "check", object: `${page} for errors` };
    case "Bash":
    case "execute_command":
      return { verb: "run", object: "a command" };
    case "WebFetch":
    case "web_fetch":
      return { verb: "read", object: `a page on ${URL.parse(text("url"))?.hostname ?? "the web"}` };
    case "WebSearch":
      return { verb: "search", object: `the web for “${short("query")}”` };
    case "read_document":
      return { verb: "read", object: `the notes “${short("name")}”` };
    case "write_document":
    case "edit_document":
      return { verb: "write", object: `the notes “${short("name")}”` };
    case "ask_agent":
    case "handoff_to_agent":
      return { verb: "ask", object: `the ${short("agent")}` };
    case "ask_human":
    case "ask_user":
      return Array.isArray(values.hosts) && values.hosts.length > 0
        ? { verb: "let", object: `the app reach ${named(values.hosts.map(String))}` }
        : { verb: "ask", object: "you" };
    case "builder_done":
    case "task_complete":
      return { verb: "try", object: "the app" };
    default:
      return { verb: "use", object: inWords(tool) };
  }
}
