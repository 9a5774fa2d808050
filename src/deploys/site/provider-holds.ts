import { signInNameSchema } from "../../api/backend.ts";
import type { Hold } from "../../api/deploys.ts";
import type { Databases } from "../../backend/databases.ts";
import type { Environment } from "../../backend/environments/environments.ts";
import { providersIn } from "../../backend/owner/sign-in-providers.ts";
import type { Tree } from "../../projects/tree.ts";

/** A sign-in button that would lead visitors to an error. A pasted project's settings can't be read. */
export async function providerHolds(
  tree: Tree,
  live: Environment,
  { providers, hosted }: Pick<Databases, "providers" | "hosted">,
): Promise<Hold[]> {
  const own: string[] = signInNameSchema.options.filter((name) => providers.clientOf(live, name));
  const lacking = providersIn(tree).filter((name) => !own.includes(name));
  const { mode } = live.connection;
  if (lacking.length === 0 || mode === "paste") {
    return [];
  }
  const theirs = mode === "oauth" ? await hosted.remoteOf(live.projectId, live.connection).providers() : [];
  return lacking
    .filter((name) => !theirs.includes(name))
    .map((name) => {
      const advice = signInNameSchema.safeParse(name).success
        ? "Enter its client id and secret under Database > Live > Settings."
        : mode === "oauth"
          ? "Switch it on in Supabase's dashboard."
          : "The embedded backend has Google and GitHub. Take the button out, or put live on Supabase.";
      return {
        kind: "provider_not_set_up",
        message: `The app signs people in with ${name}, which live doesn't have. ${advice}`,
      };
    });
}
