import { setImmediate as yieldToOthers } from "node:timers/promises";
import { isBinary } from "../projects/stage/text-file.ts";
import type { Gate } from "./gate.ts";
import type { Fault } from "./report.ts";
import { scriptsOf } from "./world/app-source.ts";

/** Keys made for browsers (Supabase anon and publishable, Stripe `pk_`) are absent on purpose. */
const PATTERNS: Record<string, RegExp> = {
  "Supabase secret key": /\bsb_secret_[\w-]{16}/g,
  "Supabase access token": /\bsbp_(?:oauth_|v0_)?[0-9a-f]{40}/g,
  "Anthropic API key": /\bsk-ant-[\w-]{20}/g,
  "OpenAI API key": /(?<![\w-])sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20}|[A-Za-z0-9]{32})/g,
  "Stripe secret key": /\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16}/g,
  "AWS access key": /\b(?:AKIA|ASIA)[A-Z0-9]{16}(?![\w+/=])/g,
  "GitHub token": /\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40})/g,
  "GitLab token": /\bglpat-[\w-]{20}/g,
  "Slack token": /\bxox[abeprs]-[A-Za-z0-9-]{20}|hooks\.slack\.com\/services\/T\w{8,12}\/B\w{8,12}\/\w{20}/g,
  "Google OAuth secret": /\bGOCSPX-[\w-]{24}/g,
  "SendGrid API key": /\bSG\.[\w-]{22}\.[\w-]{43}/g,
  "Resend API key": /\bre_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}/g,
  "npm token": /\bnpm_[A-Za-z0-9]{36}/g,
  "Hugging Face token": /\bhf_[A-Za-z0-9]{34}/g,
  "Groq API key": /\bgsk_[A-Za-z0-9]{48}/g,
  "private key":
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|["'+,]){0,40}[A-Za-z0-9+/]{20}/g,
  "database password":
    /\b(?:postgres(?:ql)?|mysql|mongodb(?:\+srv)?|rediss?):\/\/[^\s:/@]{0,64}:[^\s@/]{4,128}@(?!localhost\b|127\.0\.0\.1\b)/g,
};
/** Google's keys look alike, and those for Maps or Firebase are made for browsers. Only their use tells them apart. */
const GOOGLE_KEY = /\bAIza[\w-]{35}/g;
const GEMINI = /gemini|generative-?(language|_?ai)|genai|google_?ai\b|GOOGLE_AI_/i;
const FOR_BROWSERS = /maps|places|geocod|firebase|authDomain|youtube|recaptcha|fonts/i;
const NEARBY = 80;
const JWT = /(?<![\w-])eyJ[\w-]{8,500}\.(eyJ[\w-]{8,4000})\.[\w-]{8}/g;
/** What documentation and input placeholders put where a key would go. */
const STAND_IN = /\*{4}|your[-_]|placeholder|:(password|pass|postgres)@|[<[{]/i;

function isPrivilegedJwt(payload: string): boolean {
  return /"role"\s*:\s*"(service_role|supabase_admin)"/.test(Buffer.from(payload, "base64url").toString());
}

/** The key's own line decides, and failing that what else the text or the app has. */
function isGeminiKey(text: string, index: number, appUsesGemini: boolean): boolean {
  const line = text.slice(Math.max(index - NEARBY, text.lastIndexOf("\n", index) + 1), index);
  return GEMINI.test(line) || (!FOR_BROWSERS.test(text) && (appUsesGemini || GEMINI.test(text)));
}

/** Where each secret starts, and where the part that gave it away ends, in order. */
function locateSecrets(text: string, appUsesGemini = false): { kind: string; index: number; end: number }[] {
  const found = Object.entries(PATTERNS).flatMap(([kind, pattern]) =>
    [...text.matchAll(pattern)]
      .filter(([match]) => !STAND_IN.test(match))
      .map(({ 0: match, index }) => ({ kind, index, end: index + match.length })),
  );
  for (const { 0: match, index } of text.matchAll(GOOGLE_KEY)) {
    if (!STAND_IN.test(match) && isGeminiKey(text, index, appUsesGemini)) {
      found.push({ kind: "Gemini API key", index, end: index + match.length });
    }
  }
  for (const { 0: match, 1: payload = "", index } of text.matchAll(JWT)) {
    if (isPrivilegedJwt(payload)) {
      found.push({ kind: "Supabase service role key", index, end: index + match.length });
    }
  }
  return found.sort((a, b) => a.index - b.index);
}

/** The text with each secret key replaced, whole, by `mask`. */
export function redactSecrets(text: string, mask: string): string {
  let redacted = "";
  let copied = 0;
  for (const { kind, index, end } of locateSecrets(text)) {
    if (index >= copied) {
      const rest = kind === "private key" ? /[\s\S]*?(?:-----END [A-Z ]*-----|$)/y : /[\w+/=-]*/y;
      rest.lastIndex = end;
      redacted += text.slice(copied, index) + mask;
      copied = end + (text[end - 1] === "@" ? 0 : (rest.exec(text)?.[0].length ?? 0));
    }
  }
  return redacted + text.slice(copied);
}

/** The kinds and lines of the secret keys in a text. The keys themselves are never returned. */
export function findSecrets(text: string, { appUsesGemini = false } = {}): { kind: string; line: number }[] {
  let line = 1;
  let lineEnd = text.indexOf("\n");
  return locateSecrets(text, appUsesGemini).map(({ kind, index }) => {
    for (; lineEnd !== -1 && lineEnd < index; lineEnd = text.indexOf("\n", lineEnd + 1)) {
      line += 1;
    }
    return { kind, line };
  });
}

export const secretsGate: Gate = {
  name: "secrets",
  readsSourceOnly: true,
  async check({ tree, template }, { signal, base = template.tree }) {
    const faults: Fault[] = [];
    const code = scriptsOf(tree).map(([, text]) => text);
    const appUsesGemini =
      code.some((text) => GEMINI.test(text)) &&
      !code.some((text) => /googleapis\.com\/maps|google-maps|firebase/.test(text));
    let lastYield = performance.now();
    for (const [file, bytes] of tree.files) {
      if (base.files.get(file)?.equals(bytes) || isBinary(bytes)) {
        continue;
      }
      for (const { kind, line } of findSecrets(bytes.toString(), { appUsesGemini })) {
        const message = `A secret (${kind}) is in the source, where every visitor could read it. Remove it: a browser app can't keep one.`;
        faults.push({ file, line, message });
      }
      if (performance.now() - lastYield > 10) {
        await yieldToOthers(undefined, { signal });
        lastYield = performance.now();
      }
    }
    return { faults };
  },
};
