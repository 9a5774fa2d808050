import { createClient } from "@supabase/supabase-js";
import { browser } from "$app/env";
import { PUBLIC_SUPABASE_ANON_KEY, PUBLIC_SUPABASE_URL } from "$app/env/public";
import type { Database } from "./database.types.ts";

// The server's client is shared by all visitors, so it must never hold one's session.
const storage = { getItem: () => null, setItem() {}, removeItem() {} };
const auth = browser ? {} : { storage, autoRefreshToken: false };

export const supabase = createClient<Database>(PUBLIC_SUPABASE_URL, PUBLIC_SUPABASE_ANON_KEY, { auth });
