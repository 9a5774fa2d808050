// What reading an app's text tells about its use of the backend.
import type { Place } from "../../browser/observations.ts";
import { type Position, positionOf } from "../../browser/spans.ts";
import type { Call } from "../../browser/world.ts";
import { lineAt } from "../../preview/source-text.ts";
import type { Tree } from "../../projects/tree.ts";
import { callOf } from "./exchange.ts";

const SCRIPT = /\.(m?[jt]sx?|svelte|vue)$/;
const NOT_THE_APP = /^supabase\/|(^|\/)(database\.)?types\.ts$|\.(test|spec|stories)\./;
/** How far a chain such as `.from(…).update(…)` may run. */
const CHAIN_LENGTH = 300;

const scripts = new WeakMap<Tree, [string, string][]>();

export function scriptsOf(tree: Tree): [path: string, text: string][] {
  const paths = () => [...tree.files.keys()].filter((path) => SCRIPT.test(path) && !NOT_THE_APP.test(path));
  const found = scripts.get(tree) ?? paths().map((path): [string, string] => [path, tree.text(path) ?? ""]);
  scripts.set(tree, found);
  return found;
}

/** Whether anyone can sign in with more than an anonymous session. */
export function usesAccounts(tree: Tree): boolean {
  const signsIn = /\b(signUp|signInWith(Password|Otp|OAuth|IdToken|SSO))\b|@supabase\/auth-ui/;
  return scriptsOf(tree).some(([, text]) => signsIn.test(text));
}

/** The line that most likely sent a request: it names the target, and one of the methods and most of the columns follow. */
export function placeOfCall(tree: Tree, { target, methods, columns }: Call): Place | undefined {
  const name = new RegExp(`["'\`.]${target.replace(/[^\w]/g, "\\$&")}["'\`(?]`, "g");
  const places = scriptsOf(tree).flatMap(([file, text]) =>
    [...text.matchAll(name)].map(({ index }) => {
      const chain = text.slice(index, index + CHAIN_LENGTH).split(/;|\.from\(/)[0] ?? "";
      const operation =
        /\.(select|insert|update|upsert|delete|upload|remove|list|download)\(/.exec(chain)?.[1] ?? "";
      const isCall = /\b(from|rpc|invoke|fetch)\(\s*$|auth$/.test(text.slice(Math.max(0, index - 40), index));
      const words = new Set(chain.match(/\w+/g));
      const likeness = columns.filter((column) => words.has(column)).length / (columns.length + 1);
      // The table may be named in a variable, and that line says more than a call which does something else.
      const doesOther =
        Object.hasOwn(METHODS, operation) && methods.length > 0 && !methods.includes(operation);
      const score = (doesOther ? -1 : isCall ? 2 : 0) + (methods.includes(operation) ? 1 : 0) + likeness;
      return { file, line: text.slice(0, index).split("\n").length, score };
    }),
  );
  const [best] = places.sort((a, b) => b.score - a.score);
  return best && { file: best.file, line: best.line };
}

/** A bucket is often named by a constant. Its call then has no target. */
const DATA_CALL =
  /(?:\.(from|rpc)|\bfunctions\s*\.(invoke))\s*(?:<[^()]{0,200}>)?\(\s*(?:["'`]([\w.-]+)["'`]|(?<=storage\s*\.from\(\s*)[\w$.]+)/g;
const OPERATION =
  /^[^;]{0,60}?\.(select|insert|upsert|update|delete|upload|download|remove|list|createSignedUrls?)\b/;
const METHODS: Record<string, string> = {
  select: "GET",
  insert: "POST",
  upsert: "POST",
  update: "PATCH",
  delete: "DELETE",
};

/** A call of the backend that the source spells out. `request` is as `callOf` gives it, and `chain` the text from it on. */
export type DataCall = Place & {
  id: string;
  /** Where its target is named. */
  position: Position;
  request: string;
  target: string;
  operation: string;
  chain: string;
};

export function dataCallsIn(files: [path: string, text: string][]): DataCall[] {
  return files.flatMap(([file, text]) => {
    const calls: DataCall[] = [];
    for (const { 0: whole, 1: method, 2: invoke, 3: target = "", index } of text.matchAll(DATA_CALL)) {
      const end = index + whole.length;
      const chain = text.slice(end, end + CHAIN_LENGTH).split(/;|\.from\(/)[0] ?? "";
      const operation = method === "from" ? OPERATION.exec(chain)?.[1] : (method ?? invoke);
      const isStorage = /storage\s*$/.test(text.slice(Math.max(0, index - 40), index));
      const api = invoke ? "functions" : method === "rpc" ? "rpc" : isStorage ? "storage" : "rest";
      const isComment = /^\s*(\/\/|\*|\/\*)/.test(text.slice(text.lastIndexOf("\n", index) + 1, index));
      if (operation && !isComment && (api !== "rest" || operation in METHODS)) {
        const request = callOf({ api, target, method: METHODS[operation] ?? "" });
        const id = `${file} ${request} ${calls.filter((call) => call.request === request).length}`;
        const line = lineAt(text, end);
        const position = positionOf(line, end - text.lastIndexOf("\n", end - 1) - 2);
        calls.push({ id, file, line, position, request, target, operation, chain });
      }
    }
    return calls;
  });
}

/** `data` or its other name, from the start of a statement up to the table that it asks. */
const REPLY = /\{[^{}]*?\bdata(?:\s*:\s*(\w+))?\b[^{}]*\}\s*=\s*await\s+\w+\s*\.from\(\s*["'`](\w+)/g;

/** The tables of whose reply the code stores a count or a sum, which then stands apart from any list. */
export function talliedTables(files: [path: string, text: string][]): string[] {
  const tables = files.flatMap(([, text]) =>
    [...text.matchAll(REPLY)].flatMap(({ 0: whole, 1: rows = "data", 2: table = "", index }) => {
      const [following = ""] = text.slice(index + whole.length).split(".from(", 1);
      const stored = String.raw`\bset[A-Z]\w*\(\s*(\{[^{}]*:\s*)?\(?${rows}\b( (\?\?|\|\|) \[\]\))?[?!]?\.(length\b(?!\s*[<>=!])|reduce\()`;
      return new RegExp(stored).test(following) ? [table] : [];
    }),
  );
  return [...new Set(tables)];
}

export function hasMigrations(tree: Tree): boolean {
  return [...tree.files.keys()].some((path) => /(^|\/)migrations\/[^/]+\.sql$/.test(path));
}

/** The pictures that scripts name by their path on the site, and that neither a file nor a route stands for. */
export function missingPictures(tree: Tree): string[] {
  const named = scriptsOf(tree).flatMap(
    ([, text]) =>
      text.match(/(?<=["'`])\/[^/_"'`\n][^"'`$?%\n]*\.(png|jpe?g|gif|svg|webp|avif)(?=["'`])/gi) ?? [],
  );
  const paths = [...tree.files.keys()];
  const isServed = (picture: string) =>
    paths.some(
      (path) => /^(public|static)(\/.*)/.exec(path)?.[2] === picture || path.includes(`${picture}/`),
    );
  return [...new Set(named)].filter((picture) => !isServed(picture));
}
