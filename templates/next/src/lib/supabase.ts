import { createClient } from "@supabase/supabase-js";
import type { Database } from "./database.types";

// Without a backend the app still starts, and its queries return an error.
const url = process.env.NEXT_PUBLIC_SUPABASE_URL || "http://127.0.0.1:54321";
const anonKey = process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY || "no-backend";

// The server's client is shared by all visitors, so it must never hold one's session.
const storage = { getItem: () => null, setItem() {}, removeItem() {} };
const auth = typeof window === "undefined" ? { storage, autoRefreshToken: false } : {};

export const supabase = createClient<Database>(url, anonKey, { auth });
