import { isDeepStrictEqual } from "node:util";
import { parse } from "smol-toml";
import { Refusal } from "../errors.ts";
import { fold } from "./path-spelling.ts";

function read(content: string | Buffer | null | undefined): Record<string, unknown> | undefined {
  try {
    return parse(new TextDecoder().decode(Buffer.from(content ?? "")));
  } catch {
    return undefined;
  }
}

/** The Supabase CLI's settings are the owner's, apart from those of functions. */
export function checkConfigChange(
  path: string,
  before: Buffer | undefined,
  after: string | Buffer | null,
): void {
  if (fold(path) !== "supabase/config.toml") {
    return;
  }
  const [old = {}, now] = [read(before), read(after)];
  const rest = (config: Record<string, unknown>) => ({
    ...config,
    functions: null,
    project_id: old.project_id && config.project_id,
  });
  if (!now || !(now.functions ?? old.functions) || !isDeepStrictEqual(rest(old), rest(now))) {
    throw new Refusal(
      `${path} is protected: only its [functions.<name>] tables may change, such as "verify_jwt = false". Change the database with a migration.`,
    );
  }
}
