import { unescape as unescapeUserInfo } from "node:querystring";

/** Moves a URL's `user:password@` into a header. fetch refuses it in the URL, with an error that quotes it. */
export function withBasicAuth(address: string): { url: URL; headers: Record<string, string> } {
  const url = new URL(address);
  if (!url.username && !url.password) {
    return { url, headers: {} };
  }
  const userInfo = unescapeUserInfo(`${url.username}:${url.password}`);
  url.username = "";
  url.password = "";
  return { url, headers: { authorization: `Basic ${Buffer.from(userInfo).toString("base64")}` } };
}
