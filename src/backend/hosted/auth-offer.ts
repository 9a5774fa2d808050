import type { HostedAuth } from "../../api/database.ts";
import type { Tree } from "../../projects/tree.ts";

const SUPABASE_DEFAULT = /^(http:\/\/(localhost|127\.0\.0\.1):3000\/?)?$/;

const withGuests = new WeakMap<Tree, boolean>();

export function codeHas(tree: Tree, ...words: string[]): boolean {
  return [...tree.files].some(
    ([path, bytes]) => /\.([jt]sx?|svelte|vue)$/.test(path) && words.some((word) => bytes.includes(word)),
  );
}

export function signsInGuests(tree: Tree): boolean {
  const answer = withGuests.get(tree) ?? codeHas(tree, "signInAnonymously");
  withGuests.set(tree, answer);
  return answer;
}

/** What mailed links and guests need, with nothing taken away. `urls` are the app's own, the one for the public first. */
export function suggestedAuth(current: HostedAuth, tree: Tree, urls: string[]): HostedAuth {
  return {
    siteUrl: SUPABASE_DEFAULT.test(current.siteUrl) ? (urls[0] ?? current.siteUrl) : current.siteUrl,
    redirectUrls: [...new Set([...current.redirectUrls, ...urls.map((url) => `${url}**`)])],
    anonymousSignIns: current.anonymousSignIns || signsInGuests(tree),
  };
}
