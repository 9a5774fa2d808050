import { z } from "zod";
import { defineTool } from "./tool.ts";

const REMINDER = [
  "Use Supabase's own auth helpers, on the client that the template exports. Never store passwords, sessions or a users table yourself.",
  "- Sign up, in and out with supabase.auth.signUp, signInWithPassword and signOut, and show each error's message. If signUp gives no session, tell the user to confirm their email.",
  "- Keep the session in one place, fed by supabase.auth.onAuthStateChange, and show a loading state until its first call. Don't await other Supabase calls inside that callback.",
  "- An app without accounts calls supabase.auth.signInAnonymously, so that rows still have an owner.",
  "- Hiding a page protects nothing: row-level security on auth.uid() does. Never take a role from user_metadata.",
  "- Password reset (resetPasswordForEmail, then updateUser on the redirectTo page), magic links and confirmation work. Their mail lands in the studio's inbox, and a journey can open it. There is no social or phone sign-in, and no MFA.",
  "- The owner appoints admins in the studio (Database > Users). Test for one with (select auth.jwt()) -> 'app_metadata' ->> 'role' = 'admin' in a policy, and user.app_metadata.role in a page. Say so in your summary.",
].join("\n");

export const authPattern = defineTool({
  name: "auth_pattern",
  description: "A short reminder of how sign-in is done here. Call it before you build any.",
  input: z.object({}),
  step: () => ({ verb: "read", object: "how to add sign-in" }),
  effect: "reads",
  uses: [],
  run: async () => ({ text: REMINDER }),
});
