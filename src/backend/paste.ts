import { z } from "zod";
import { RequestError } from "../platform/errors.ts";
import type { Connection } from "./environments/environments.ts";

const PROBE_MS = 5000;
const WHERE = "Copy the publishable (or legacy anon) key from Project Settings > API Keys.";

function roleOf(key: string): string | undefined {
  const payload = /^[\w-]+\.([\w-]+)\.[\w-]+$/.exec(key)?.[1] ?? "";
  try {
    return z.object({ role: z.string() }).parse(JSON.parse(Buffer.from(payload, "base64url").toString()))
      .role;
  } catch {
    return undefined;
  }
}

export function isPublicKey(key: string): boolean {
  return roleOf(key) === "anon" || /^sb_publishable_[\w-]+$/.test(key);
}

/** The key ends up in every visitor's browser, so only one that is known to be public passes. */
export function checkPublicKey(key: string): void {
  if (isPublicKey(key)) {
    return;
  }
  if (roleOf(key) || /sb_secret_|sbp_/i.test(key)) {
    const message = `This is a secret or service-role key. It bypasses row-level security, and the app would hand it to every visitor. It was not stored. ${WHERE}`;
    throw new RequestError(400, "secret_key", message);
  }
  throw new RequestError(400, "invalid_key", `This is not a Supabase publishable or anon key. ${WHERE}`);
}

function projectUrl(spelled: string): string {
  const url = URL.parse(spelled);
  const isPlain = url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search;
  if (!isPlain || /^(\w+\.)?supabase\.com$/.test(url.hostname)) {
    const message =
      "Use the project's API URL, such as https://<ref>.supabase.co, with no password or query.";
    throw new RequestError(400, "invalid_url", message);
  }
  return url.origin + url.pathname.replace(/(\/rest\/v1)?\/*$/, "");
}

export function pastedConnection({ url, anonKey }: { url: string; anonKey: string }): Connection {
  checkPublicKey(anonKey);
  return { mode: "paste", url: projectUrl(url), anonKey };
}

/** What is wrong, if Auth doesn't answer there to this key. It is no refusal: a paused project comes back. */
export async function connectionWarning({
  url,
  anonKey,
}: {
  url: string;
  anonKey: string;
}): Promise<string | undefined> {
  const { host } = new URL(url);
  const response = await fetch(`${url}/auth/v1/settings`, {
    headers: { apikey: anonKey },
    redirect: "manual",
    signal: AbortSignal.timeout(PROBE_MS),
  }).catch(() => undefined);
  await response?.body?.cancel();
  if (!response) {
    return `${host} didn't answer, so the app can't reach its data. Check the URL, and that the project isn't paused.`;
  }
  if (response.status === 401 || response.status === 403) {
    return `${host} refused this key, so the app can't reach its data. ${WHERE}`;
  }
  return response.ok && response.headers.get("content-type")?.includes("json")
    ? undefined
    : `${host} didn't answer as a Supabase project does. Check the URL, and that the project isn't paused.`;
}
