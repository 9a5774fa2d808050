import { z } from "zod";
import { defineTool } from "./tool.ts";

const REMINDER = [
  "Use Supabase's own auth helpers, on the client that the template exports. Never store passwords, sessions or a users table yourself.",
  "- Sign up, in and out with supabase.auth.signUp, signInWithPassword and signOut, and show each error's message. If signUp gives no session, tell the user to confirm their email.",
  "- Keep the session in one place, fed by supabase.auth.onAuthStateChange, and show a loading state until its first call. Don't await other Supabase calls inside that callback.",
  "- An app without accounts calls supabase.auth.signInAnonymously, so that rows still have an owner.",
  "- Hiding a page protects nothing: row-level security on auth.uid() does. Never take a role from user_metadata.",
].join("\n");

export const authPattern = defineTool({
  name: "auth_pattern",
  description: "A short reminder of how sign-in is done here. Call it before you build any.",
  input: z.object({}),
  effect: "reads",
  uses: [],
  run: async () => ({ text: REMINDER }),
});
