// A site behind a password. The Worker and the service's own deploys both use it.
import { html } from "hono/html";
import { parse, serialize } from "hono/utils/cookie";

const COOKIE = "stagewright-site";
const FIELD = "stagewright-password";
/** The most that a Worker may do. */
const ITERATIONS = 100_000;
const MAX_FORM_BYTES = 2000;
const THIRTY_DAYS = 30 * 86_400;

export type Lock = { salt: string; hash: string };

const bytesOf = (text: string) => new TextEncoder().encode(text);
const hexOf = (bytes: ArrayBuffer) =>
  [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
const digest = async (text: string) => hexOf(await crypto.subtle.digest("SHA-256", bytesOf(text)));

export async function lockOf(password: string, salt: string = crypto.randomUUID()): Promise<Lock> {
  const key = await crypto.subtle.importKey("raw", bytesOf(password.normalize("NFC")), "PBKDF2", false, [
    "deriveBits",
  ]);
  const method = { name: "PBKDF2", hash: "SHA-256", salt: bytesOf(salt), iterations: ITERATIONS };
  return { salt, hash: hexOf(await crypto.subtle.deriveBits(method, key, 256)) };
}

function form(status: number, remark = ""): Response {
  const page = html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" /><meta name="viewport" content="width=device-width" /><meta name="color-scheme" content="light dark" />
      <title>This site needs a password</title>
      <form method="post" style="font: 16px system-ui; display: grid; gap: 12px; max-width: 18rem; margin: 30vh auto 0">
        <label for="password">This site needs a password</label>
        <input id="password" name="${FIELD}" type="password" required autofocus style="font: inherit; padding: 8px" />
        <button style="font: inherit; padding: 8px">Open the site</button>
        <p role="alert">${remark}</p>
      </form>
    </html>`;
  return new Response(String(page), {
    status,
    headers: { "content-type": "text/html; charset=utf-8", "cache-control": "no-store" },
  });
}

/** What to answer in place of the site, unless the caller has given the password. `mayTry` counts a try. */
export async function lockedOut(
  { salt, hash }: Lock,
  request: Request,
  mayTry = async () => true,
): Promise<Response | undefined> {
  const { headers, method, url } = request;
  const pass = await digest(`pass ${hash}`);
  // Digests are compared, so the time taken says nothing of the pass.
  if ((await digest(parse(headers.get("cookie") ?? "", COOKIE)[COOKIE] ?? "")) === (await digest(pass))) {
    return undefined;
  }
  const isForm = method === "POST" && Number(headers.get("content-length") ?? Infinity) <= MAX_FORM_BYTES;
  const password = isForm ? new URLSearchParams(await request.text()).get(FIELD) : null;
  if (!password) {
    return form(401);
  }
  if (!(await mayTry())) {
    return form(429, "Too many tries. Wait five minutes.");
  }
  if ((await lockOf(password, salt)).hash !== hash) {
    return form(401, "That isn't the password.");
  }
  const { protocol, pathname, search } = new URL(url);
  const secure = protocol === "https:" || headers.get("x-forwarded-proto") === "https";
  const cookie = serialize(COOKIE, pass, {
    path: "/",
    httpOnly: true,
    sameSite: "Lax",
    maxAge: THIRTY_DAYS,
    secure,
  });
  return new Response(null, {
    status: 303,
    headers: { location: pathname.replace(/^\/+/, "/") + search, "set-cookie": cookie },
  });
}

/** No shared cache may keep what a locked site serves, and no search engine should list one, or one version of a site. */
export function unlisted(response: Response, isLocked: boolean): Response {
  const copy = new Response(response.body, response);
  copy.headers.set("x-robots-tag", "noindex");
  if (isLocked) {
    copy.headers.set(
      "cache-control",
      copy.headers.get("cache-control")?.replace("public", "private") ?? "private",
    );
  }
  return copy;
}
