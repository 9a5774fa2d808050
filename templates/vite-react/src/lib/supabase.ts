import { createClient } from "@supabase/supabase-js";
import type { Database } from "./database.types";

// Without a backend the app still starts, and its queries return an error.
const url = import.meta.env.VITE_SUPABASE_URL || `${location.origin}/_supabase`;
const anonKey = import.meta.env.VITE_SUPABASE_ANON_KEY || "no-backend";

export const supabase = createClient<Database>(url, anonKey);
