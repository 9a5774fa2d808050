import { unescape as unescapeUserInfo } from "node:querystring";

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** Moves a URL's `user:password@` into a header. fetch refuses it in the URL, with an error that quotes it. */
export function withBasicAuth(address: string): { url: URL; headers: Record<string, string> } {
  const url = new URL(address);
  if (!url.username && !url.password) {
    return { url, headers: {} };
  }
  const authorization = basicAuthorization(unescapeUserInfo(url.username), unescapeUserInfo(url.password));
  url.username = "";
  url.password = "";
  return { url, headers: { authorization } };
}
