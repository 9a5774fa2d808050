import { defineEnvVars } from "@sveltejs/kit/env";

// Without a backend the app still starts, and its queries return an error.
export const variables = defineEnvVars({
  PUBLIC_SUPABASE_URL: { public: true, schema: (value) => value || "http://127.0.0.1:54321" },
  PUBLIC_SUPABASE_ANON_KEY: { public: true, schema: (value) => value || "no-backend" },
});
