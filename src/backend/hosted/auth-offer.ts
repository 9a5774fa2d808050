import type { HostedAuth } from "../../api/database.ts";
import type { Tree } from "../../projects/tree.ts";

const SUPABASE_DEFAULT = /^(http:\/\/(localhost|127\.0\.0\.1):3000\/?)?$/;

/** What mailed links and guests need, with nothing taken away. `urls` are the app's own, the one for the public first. */
export function suggestedAuth(current: HostedAuth, tree: Tree, urls: string[]): HostedAuth {
  const hasGuests = [...tree.files].some(
    ([path, bytes]) => /\.([jt]sx?|svelte)$/.test(path) && bytes.includes("signInAnonymously"),
  );
  return {
    siteUrl: SUPABASE_DEFAULT.test(current.siteUrl) ? (urls[0] ?? current.siteUrl) : current.siteUrl,
    redirectUrls: [...new Set([...current.redirectUrls, ...urls.map((url) => `${url}**`)])],
    anonymousSignIns: current.anonymousSignIns || hasGuests,
  };
}
