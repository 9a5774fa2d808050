// Exports often spell out their Supabase project's address and key. Left so, a preview would work on production's data.
import type { Node } from "@babel/types";
import { PUBLIC_NAME } from "../../api/backend.ts";
import { isPublicKey } from "../../backend/paste.ts";
import type { Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import { type Piece, Script } from "./script-strings.ts";

type Setting = "URL" | "ANON_KEY";

const APP_SCRIPT =
  /^(?!(supabase|scripts|public|static|server|backend)\/|[^/]*\.config\.).*\.(m?[jt]sx?|svelte|vue)$/;
const HOSTED = /^https:\/\/[a-z0-9]{20}\.supabase\.co/;
const SETTINGS_FILE = /^(?!(supabase|scripts)\/|\.\w+\/).*\.(json|ya?ml|toml)$/;
const WHOLE_ADDRESS = /https:\/\/[a-z0-9]{20}\.supabase\.co(?=\/?(["']|$))/m;
/** Variables have rules of their own, and a server's key is no public one. */
const IS_NOT_FROM_FILE = /\benv\b|PUBLIC_SUPABASE|service|secret/i;
const API_PATH =
  /^(\/?$|\/(functions|rest|auth|realtime)\/|\/storage\/v1\/(?!(object|render\/image)\/public\/))/;
/** In a string's outline, this stands for a part that isn't known. */
const HOLE = "\0";
const ORIGIN = /^https:\/\/([a-z0-9]{20}|\0)\.supabase\.co/;
const MAY_NAME_BACKEND = /supabase|eyJ|sb_publishable_|\.env\b/i;
const VARIABLE = /^(?:import\.meta|process)\.env(?:\??\.|\[["'])(\w+)(?:["']\])?$/;
const SUPPLIED = /^(VITE_|NEXT_PUBLIC_|PUBLIC_)SUPABASE_(URL|ANON_KEY|PUBLISHABLE_KEY)$/;

export type Original = { url?: string; anonKey?: string };

/** Which of the backend's two settings a public variable holds, by its name or its value. */
export function settingIn(name: string, value = ""): Setting | undefined {
  if (!PUBLIC_NAME.test(name)) {
    return undefined;
  }
  if (/SUPABASE_(PROJECT_|API_)?URL$/.test(name) || new RegExp(`${HOSTED.source}/?$`).test(value)) {
    return "URL";
  }
  const isKey = /SUPABASE_((ANON|PUBLIC|PUBLISHABLE|DEFAULT|API)_)*(KEY|ANON)$/.test(name);
  return isKey || isPublicKey(value) ? "ANON_KEY" : undefined;
}

/** `value` is known if the code spells it out. `spelling` is the app's own expression for the setting. */
type Edit = { node: Node; code: string; setting: Setting; value?: string; spelling: string };
type Read = (setting: Setting) => string;

/** The address in a file of settings, which can't read a variable itself. */
function addressInFiles(tree: Tree): string | undefined {
  return [...tree.files.keys()]
    .map((path) => SETTINGS_FILE.test(path) && WHOLE_ADDRESS.exec(tree.text(path) ?? "")?.[0])
    .find((address) => typeof address === "string");
}

/** What createClient is given, directly or through a constant: a literal, or anything if a file has the address. */
function clientEdits(script: Script, read: Read, inFile: string | undefined): Edit[] {
  const calls = script.text.includes("@supabase/") ? script.nodes : [];
  return calls.flatMap(({ node: call }) => {
    const isClient =
      call.type === "CallExpression" && /^create(Browser|Server)?Client$/.test(script.sourceOf(call.callee));
    return (isClient ? (["URL", "ANON_KEY"] as const) : []).flatMap((setting, place) => {
      const node = isClient ? script.resolved(call.arguments[place]) : undefined;
      if (!node) {
        return [];
      }
      const edit = { node, code: read(setting), setting, spelling: script.sourceOf(node) };
      if (node.type === "StringLiteral") {
        return node.value ? [{ ...edit, value: node.value }] : [];
      }
      const isFromFile = inFile && !IS_NOT_FROM_FILE.test(edit.spelling);
      return isFromFile ? [{ ...edit, value: setting === "URL" ? inFile : undefined }] : [];
    });
  });
}

function templateOf(pieces: Piece[]): string {
  const escaped = (text: string) =>
    JSON.stringify(text)
      .slice(1, -1)
      .replace(/`|\$\{/g, "\\$&");
  return `\`${pieces.map((piece) => ("text" in piece ? escaped(piece.text) : `\${${piece.source}}`)).join("")}\``;
}

/** A string that starts with a hosted project's address, or that is its public key. */
function stringEdit(node: Node, pieces: Piece[], read: Read): Edit | undefined {
  const outline = pieces.map((piece) => ("text" in piece ? piece.text : HOLE)).join("");
  const [origin] = ORIGIN.exec(outline) ?? [];
  if (!origin) {
    const value = outline.replace(/^Bearer /, "");
    const code =
      value === outline ? read("ANON_KEY") : templateOf([{ text: "Bearer " }, { source: read("ANON_KEY") }]);
    const isKey = !value.includes(HOLE) && isPublicKey(value);
    return isKey ? { node, code, setting: "ANON_KEY", value, spelling: JSON.stringify(value) } : undefined;
  }
  const path = outline.slice(origin.length);
  if (!API_PATH.test(path) && !path.startsWith(HOLE)) {
    return undefined;
  }
  const holes = pieces.filter((piece) => "source" in piece);
  const refill = (text: string): Piece[] =>
    text.split(HOLE).flatMap((part, place) => [...(place > 0 ? holes.splice(0, 1) : []), { text: part }]);
  const [spelling, url] = [templateOf(refill(origin)), read("URL")];
  const joined =
    node.type === "StringLiteral"
      ? `(${url} + ${JSON.stringify(path)})`
      : templateOf([{ source: url }, ...refill(path)]);
  return {
    node,
    code: path ? joined : url,
    setting: "URL",
    value: origin.includes(HOLE) ? undefined : origin,
    spelling,
  };
}

/** In the order of the text, and none inside another. */
function editsIn(script: Script, read: Read, env: Record<string, string>, inFile?: string): Edit[] {
  const edits = clientEdits(script, read, inFile);
  // A comparison guards against that very value, and the others take no expression.
  const keepsText = (parent: Node | undefined) =>
    parent?.type === "BinaryExpression" ||
    /^(JSXAttribute|TSLiteralType|Import|Export.*Named|Tagged)/.test(parent?.type ?? "");
  for (const { node, parent } of script.nodes) {
    const [spelling = "", name = ""] =
      (/MemberExpression$/.test(node.type) && VARIABLE.exec(script.sourceOf(node))) || [];
    const setting = name && !SUPPLIED.test(name) && settingIn(name, env[name]);
    const isKey = parent?.type === "ObjectProperty" && parent.key === node;
    const pieces = keepsText(parent) || isKey ? undefined : script.piecesOf(node);
    const edit = setting
      ? { node, code: read(setting), setting, spelling }
      : pieces && stringEdit(node, pieces, read);
    const overlaps = (other: Edit) =>
      (other.node.start ?? 0) < (node.end ?? 0) && (node.start ?? 0) < (other.node.end ?? 0);
    edits.push(...(edit && !edits.some(overlaps) ? [edit] : []));
  }
  const unique = [...new Map(edits.map((edit) => [edit.node, edit])).values()];
  return unique.sort((a, b) => (a.node.start ?? 0) - (b.node.start ?? 0));
}

/** It has as many lines as the script, so that each can be put back. */
function edited(script: Script, edits: Edit[]): string {
  return edits.reduceRight((text, { node, code }) => {
    const breaks = (script.sourceOf(node).match(/\r?\n/g) ?? []).slice(code.split("\n").length - 1).join("");
    return (
      text.slice(0, node.start ?? 0) + (breaks ? `(${code}${breaks})` : code) + text.slice(node.end ?? 0)
    );
  }, script.text);
}

function* rewritesOf(tree: Tree, { envPrefix }: Template, env: Record<string, string> = {}) {
  const inFile = addressInFiles(tree);
  for (const path of [...tree.files.keys()].filter((each) => APP_SCRIPT.test(each))) {
    const from = envPrefix === "NEXT_PUBLIC_" ? "process.env.NEXT_PUBLIC_" : "import.meta.env.VITE_";
    const isTyped = envPrefix === "NEXT_PUBLIC_" && /\.tsx?$/.test(path);
    const read: Read = (setting) => `${from}SUPABASE_${setting}${isTyped ? "!" : ""}`;
    const before = tree.text(path) ?? "";
    const script = MAY_NAME_BACKEND.test(before) ? new Script(path, before) : undefined;
    const edits = script ? editsIn(script, read, env, inFile) : [];
    if (script && edits.length > 0) {
      yield { path, before, after: edited(script, edits), edits, read };
    }
  }
}

/** Makes the app read its backend's address and key from the variables that the service sets. */
export function pointAtOwnBackend(
  tree: Tree,
  template: Template,
  env: Record<string, string> = {},
): { tree: Tree; changed: string[]; original: Original } {
  const rewrites = [...rewritesOf(tree, template, env)];
  const inEnv = Object.entries(env).map(([name, value]) => ({ setting: settingIn(name, value), value }));
  const found = [...rewrites.flatMap(({ edits }) => edits), ...inEnv];
  const known = (wanted: Setting) => found.find(({ setting, value }) => setting === wanted && value)?.value;
  return {
    tree: tree.with(Object.fromEntries(rewrites.map(({ path, after }) => [path, after]))),
    changed: rewrites.map(({ path }) => path),
    original: { url: known("URL"), anonKey: known("ANON_KEY") },
  };
}

/** Gives what undoes that in a later version of the app. The original has none of the service's variables. */
export function pointingBackAt(original: Tree, template: Template): (tree: Tree) => Tree {
  const rewrites = [...rewritesOf(original, template)];
  return (tree) => {
    const restored = rewrites.flatMap(({ path, before, after, edits, read }) => {
      const own = before.split("\n");
      const lines = new Map(after.split("\n").map((line, place) => [line, own[place] ?? line]));
      const respelled = (line: string) =>
        edits.reduce((text, { setting, spelling }) => text.replaceAll(read(setting), () => spelling), line);
      const text = tree.text(path);
      if (text === after) {
        return [[path, original.files.get(path)]];
      }
      const isPlain = edits.every(({ node }) => node.loc?.start.line === node.loc?.end.line);
      const back = (line: string) => (isPlain ? lines.get(line) : undefined) ?? respelled(line);
      return text === undefined ? [] : [[path, text.split("\n").map(back).join("\n")]];
    });
    return tree.with(Object.fromEntries(restored));
  };
}
