// What reading an app's text tells about its use of the backend.
import type { Place } from "../../browser/observations.ts";
import type { Call } from "../../browser/world.ts";
import type { Tree } from "../../projects/tree.ts";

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
      const operation = /\.(select|insert|update|upsert|delete|upload|remove|list|download)\(/.exec(
        chain,
      )?.[1];
      const isCall = /\b(from|rpc|invoke|fetch)\(\s*$|auth$/.test(text.slice(Math.max(0, index - 40), index));
      const words = new Set(chain.match(/\w+/g));
      const likeness = columns.filter((column) => words.has(column)).length / (columns.length + 1);
      const score = (isCall ? 2 : 0) + (methods.includes(operation ?? "") ? 1 : 0) + likeness;
      return { file, line: text.slice(0, index).split("\n").length, score };
    }),
  );
  const [best] = places.sort((a, b) => b.score - a.score);
  return best && { file: best.file, line: best.line };
}
