import { readFileSync } from "node:fs";
import { literal } from "../../rls/sql/quote.ts";
import { type AppDatabase, ask, LONG_STATEMENT_MS } from "./database.ts";

export const TEST_USER_DOMAIN = "test-user.example";
/** A key of `app_metadata`, since a role may ask for an address at another domain. */
export const TEST_USER_MARK = "stagewright_test_user";

const REMOVE = readFileSync(new URL("./people.sql", import.meta.url), "utf8")
  .replaceAll(":address", literal(`%@${TEST_USER_DOMAIN}`))
  .replace(":mark", literal(TEST_USER_MARK));

export async function removeTestUsers(copy: AppDatabase): Promise<void> {
  await ask(copy, REMOVE, { timeoutMs: LONG_STATEMENT_MS });
}

/** In a copy that goes to the other environment, no session or mailed link of this one may work. */
export async function endSessions(copy: AppDatabase): Promise<void> {
  await ask(
    copy,
    `set session_replication_role = replica;
     delete from auth.refresh_tokens; delete from auth.sessions; delete from auth.mailed_links;
     update auth.users set confirmation_token = null, recovery_token = null, email_change_token_new = null
     where coalesce(confirmation_token, recovery_token, email_change_token_new) is not null`,
    { timeoutMs: LONG_STATEMENT_MS },
  );
}
