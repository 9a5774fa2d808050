// Exports often spell out their Supabase project's address and key. Left so, a preview would work on production's data.
import { isUtf8 } from "node:buffer";
import { PUBLIC_NAME } from "../../api/backend.ts";
import { isPublicKey } from "../../backend/paste.ts";

import type { Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";

type Setting = "URL" | "ANON_KEY";

const APP_SCRIPT =
  /^(?!(supabase|scripts|public|static|server|backend)\/|[^/]*\.config\.).*\.(m?[jt]sx?|svelte|vue)$/;
const HOSTED = /^https:\/\/[a-z0-9]{20}\.supabase\.co/;
const API_PATH =
  /^(\/?$|\/(functions|rest|auth|realtime)\/|\/storage\/v1\/(?!(object|render\/image)\/public\/))/;
const LITERAL = /(["'`])((?:https?:\/\/|eyJ|sb_publishable_)[^"'`\s]*?)(?=\1|\$\{)(\1)?/g;
const FROM_PROJECT_ID =
  /https:\/\/\$\{[^{}]*(?:PROJECT_ID|[pP]roject(?:Id|Ref))[^{}]*\}\.supabase\.co(?=\/(functions|rest|auth)\/)/g;
const BEARER = /(["'`])Bearer ([\w.-]+)\1/g;
const ARGUMENT = String.raw`\s*("[^"\n]*"|'[^'\n]*'|[\w$]+)\s*`;
const CREATE_CLIENT = new RegExp(
  String.raw`\bcreate(?:Browser|Server)?Client\s*(?:<[^()]{0,100}>)?\(${ARGUMENT},${ARGUMENT}[,)]`,
  "g",
);
const VARIABLE = /\b(?:import\.meta|process)\.env\.(\w+)/g;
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

/** The text that each of createClient's first two arguments is given as, directly or through a constant. */
function clientArguments(text: string): Map<string, Setting> {
  const found = new Map<string, Setting>();
  for (const [, url = "", key = ""] of text.includes("@supabase/") ? text.matchAll(CREATE_CLIENT) : []) {
    for (const [argument, setting] of [
      [url, "URL"],
      [key, "ANON_KEY"],
    ] as const) {
      const constant =
        /^\w+$/.test(argument) &&
        new RegExp(String.raw`\b${argument}\s*(?::\s*string\s*)?=\s*("[^"\n]+"|'[^'\n]+')\s*(;|$)`, "m");
      const literal = constant ? constant.exec(text)?.[1] : argument;
      if (literal && /^["'].+["']$/.test(literal)) {
        found.set(literal, setting);
      }
    }
  }
  return found;
}

function redirect(
  source: string,
  read: (setting: Setting) => string,
  env: Record<string, string>,
  original: Original,
): string {
  const note = (setting: Setting, value: string) => {
    original[setting === "URL" ? "url" : "anonKey"] ??= value;
    return read(setting);
  };
  let text = source.replace(VARIABLE, (all, name: string) => {
    const setting = !SUPPLIED.test(name) && settingIn(name, env[name]);
    return setting ? read(setting) : all;
  });
  for (const [literal, setting] of clientArguments(text)) {
    text = text.replaceAll(literal, () => note(setting, literal.slice(1, -1)));
  }
  const withAddresses = text.replace(
    LITERAL,
    (all, quote: string, value: string, end: string | undefined, offset: number) => {
      // A comparison guards against that very value, and an attribute takes no expression.
      if (/([=!]=\s*|\s(?<!(const|let|var)\s)[\w-]+=)$/.test(text.slice(Math.max(0, offset - 60), offset))) {
        return all;
      }
      const [origin] = HOSTED.exec(value) ?? [];
      const path = value.slice(origin?.length);
      if (!origin || !API_PATH.test(path)) {
        return end && isPublicKey(value) ? note("ANON_KEY", value) : all;
      }
      const url = note("URL", origin);
      if (quote === "`") {
        return `\`\${${url}}${path}${end ?? ""}`;
      }
      return !end ? all : path ? `(${url} + ${quote}${path}${quote})` : url;
    },
  );
  return withAddresses
    .replace(FROM_PROJECT_ID, () => `\${${read("URL")}}`)
    .replace(BEARER, (all, _quote, key: string) =>
      isPublicKey(key) ? `\`Bearer \${${note("ANON_KEY", key)}}\`` : all,
    );
}

/** Makes the app read its backend's address and key from the variables that the service sets. */
export function pointAtOwnBackend(
  tree: Tree,
  { envPrefix }: Template,
  env: Record<string, string> = {},
): { tree: Tree; changed: string[]; original: Original } {
  const original: Original = {};
  const changes: Record<string, string> = {};
  for (const [path, bytes] of tree.files) {
    if (APP_SCRIPT.test(path) && isUtf8(bytes)) {
      const from = envPrefix === "NEXT_PUBLIC_" ? "process.env.NEXT_PUBLIC_" : "import.meta.env.VITE_";
      const isTyped = envPrefix === "NEXT_PUBLIC_" && /\.tsx?$/.test(path);
      const text = bytes.toString();
      const redirected = redirect(
        text,
        (setting) => `${from}SUPABASE_${setting}${isTyped ? "!" : ""}`,
        env,
        original,
      );
      Object.assign(changes, redirected !== text && { [path]: redirected });
    }
  }
  for (const [name, value] of Object.entries(env)) {
    const setting = value && settingIn(name, value);
    if (setting) {
      original[setting === "URL" ? "url" : "anonKey"] ??= value;
    }
  }
  return { tree: tree.with(changes), changed: Object.keys(changes), original };
}
