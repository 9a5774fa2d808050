import type { Session } from "@supabase/supabase-js";
import { SAMPLE_PASSWORD, sampleAddress } from "../../api/journeys.ts";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { RequestError } from "../../platform/errors.ts";
import { askBackend, BACKEND_PATH } from "../../preview/serve.ts";
import type { Tree } from "../../projects/tree.ts";
import { scriptsOf } from "./app-source.ts";

const TRIGGER_SOURCES = "select prosrc from pg_proc where prosrc like '%raw_user_meta_data%'";

/** The tables that a function consults and whose rows can be made from an address alone, such as a list of invitations. */
const ADDRESS_LISTS = `select format('%I.%I', table_schema, table_name) as name from information_schema.columns
  where table_schema = 'public' and exists (select from pg_proc where pronamespace = 'public'::regnamespace
    and prosrc ~* ('from\\s+(public\\.)?"?' || regexp_replace(table_name, '\\W', '.', 'g') || '\\M'))
  group by table_schema, table_name
  having bool_or(column_name = 'email')
    and bool_and(column_name = 'email' or is_nullable = 'YES' or column_default is not null or is_identity = 'YES')`;

/** An app that lets in only those on its list gets this address on it, as its owner would do. */
async function invite(scratch: ScratchBackend, email: string): Promise<void> {
  for (const { name } of await scratch.query(ADDRESS_LISTS)) {
    // A list that refuses the row leaves the sign-up to say why.
    await Promise.allSettled([scratch.query(`insert into ${name} (email) values ($1)`, [email])]);
  }
}

function keysIn(texts: string[], pattern: RegExp): string[] {
  return texts.flatMap((text) => [...text.matchAll(pattern)].map(([, key]) => key as string));
}

/** A session with the claims that the account has now. */
export async function signIn(scratch: ScratchBackend, email: string): Promise<Session | undefined> {
  const headers = { apikey: scratch.app.anonKey, "content-type": "application/json" };
  const init = { method: "POST", headers, body: JSON.stringify({ email, password: SAMPLE_PASSWORD }) };
  const address = `http://app.localhost${BACKEND_PATH}/auth/v1/token?grant_type=password`;
  const response = await askBackend(scratch.app, new Request(address, init));
  return response.ok ? response.json() : undefined;
}

/** An account such as the app's own sign-up would make: its triggers and pages get the details that they read. */
export async function makeAccount(
  scratch: ScratchBackend,
  tree: Tree,
  name: string,
): Promise<{ session: Session } | { problem: string }> {
  const email = sampleAddress(name);
  const create = async (keys: string[]) => {
    const details = Object.fromEntries(keys.map((key) => [key, name]));
    return { session: await scratch.createUser(email, SAMPLE_PASSWORD, details) };
  };
  try {
    const triggers = (await scratch.query(TRIGGER_SOURCES)).map(({ prosrc }) => String(prosrc));
    const inTriggers = keysIn(triggers, /raw_user_meta_data\s*->>?\s*'(\w+)'/g);
    const inPages = keysIn(
      scriptsOf(tree).map(([, text]) => text),
      /user_metadata\??\.(\w+)/g,
    );
    // A key such as `role` may be cast or checked, and usually has a default.
    const names = [...inTriggers, ...inPages].filter((key) => /name|nom|nick|handle|alias|pseud/i.test(key));
    const createAny = () => create(names).catch(() => create([...names, ...inTriggers]));
    return await createAny().catch(async () => {
      // The account may be there from an earlier step.
      const session = await signIn(scratch, email);
      return session ? { session } : invite(scratch, email).then(createAny);
    });
  } catch (error) {
    if (error instanceof RequestError && error.status < 500) {
      return { problem: `No account could be made for ${name}: ${error.message}` };
    }
    throw error;
  }
}
