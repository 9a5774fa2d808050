// The words that several tools share for their steps in the chat.
import { fileInWords, inWords, named, type StepWords, type Verb } from "../../api/step-words.ts";

const MAX_SEARCHED_SQL = 50_000;
const TABLE =
  /\b(?:(?:create|alter|drop) table(?: if(?: not)? exists)?|policy (?:"[^"]*"|\w+) on) (?:only )?(?:"?\w+"?\.)?"?(\w+)/gi;

export const lookingStep = (): StepWords => ({ verb: "look through", object: "the project", kind: "looks" });

export const fileStep = (verb: Verb, path: string): StepWords => ({ verb, object: fileInWords(path) });

/** Only the diff tells a new file from a changed one. */
export function writingStep(path: string, diff: string | undefined): StepWords {
  if (!diff) {
    return fileStep("write", path);
  }
  return fileStep(/^@@ -0,0 /m.test(diff) ? "add" : "change", path);
}

export const pageInWords = (path = "/"): string => (path === "/" ? "the home page" : `the page ${path}`);

export const toolStep = (name: string): StepWords => ({ verb: "use", object: inWords(name) });

export function migrationStep(sql: string): StepWords {
  const matches = sql.slice(0, MAX_SEARCHED_SQL).replace(/\s+/g, " ").matchAll(TABLE);
  const tables = named([...matches].map(([, name = ""]) => inWords(name)));
  const isAboutAccess = tables !== "" && /\bcreate\s+(table|policy)\b/i.test(sql);
  const object = isAboutAccess ? `who can read ${tables}` : `a change to ${tables || "the database"}`;
  return { verb: "check", object, goal: "change the database" };
}
