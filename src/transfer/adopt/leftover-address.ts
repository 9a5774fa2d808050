import type { ReportItem } from "../../api/projects.ts";
import { lineAt } from "../../preview/source-text.ts";
import type { Tree } from "../../projects/tree.ts";
import { listed } from "./wording.ts";

const RUNS =
  /^(?!scripts\/|\.\w+\/.*\.ya?ml$|.*\.(test|spec|config)\.).*\.(m?[jt]sx?|svelte|vue|html|json|ya?ml|sql)$/;
/** A public file's address only shows a picture. */
const ASKS_NOTHING = "(?!/storage/v1/(?:object|render/image)/public/)";

/** What still names the original project after the rewrite, and so could work on its data from a preview. */
export function leftoverItems(tree: Tree, original: string | undefined): ReportItem[] {
  const host = URL.parse(original ?? "")?.host.replace(/[^\w-]/g, "\\$&");
  const hosts = [String.raw`(?:[a-z0-9]{20}|[}"'\`])(?:\.functions)?\.supabase\.co`, ...(host ? [host] : [])];
  const address = new RegExp(`(?:${hosts.join("|")})\\b${ASKS_NOTHING}`);
  const places = [...tree.files.keys()]
    .filter((file) => RUNS.test(file))
    .flatMap((file) => {
      const text = tree.text(file) ?? "";
      const found = address.exec(text);
      return found ? [{ file, line: lineAt(text, found.index) }] : [];
    });
  const where = listed(places.map(({ file, line }) => `${file}:${line}`));
  return places.slice(0, 1).map((place) => ({
    status: "needs_you",
    topic: "database",
    message: `A Supabase project's address is still in ${where}. Whatever uses it there works on that project's real data, also from the preview.`,
    fix: `These places name a hosted Supabase project: ${where}. Where one makes a request, have it use the app's own Supabase client or its address from the environment.`,
    ...place,
  }));
}
