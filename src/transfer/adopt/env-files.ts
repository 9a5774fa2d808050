import { parseEnv } from "node:util";
import { PUBLIC_NAME, variableNameSchema } from "../../api/backend.ts";
import { isReservedName } from "../../backend/owner/variables.ts";
import { findSecrets } from "../../gates/secrets.ts";
import { textOf } from "../../platform/text.ts";
import type { Source, SourceEntry } from "../source.ts";

/** A later one wins, as in Vite and Next. */
const IN_ORDER = [
  ".env.development",
  ".env.development.local",
  ".env",
  ".env.local",
  ".env.production",
  ".env.production.local",
];
const SAMPLE = /^\.env(\.\w+)?\.(example|sample|template)$/;
const MAX_FILE_BYTES = 64 * 1024;
const MAX_VARIABLES = 80;

export type EnvFiles = { values: Record<string, string>; sampleNames: string[] };

export async function readEnvFiles<Entry extends SourceEntry>(
  source: Source<Entry>,
  root: string,
): Promise<EnvFiles> {
  const nameOf = ({ path }: SourceEntry) =>
    path.startsWith(root) ? path.slice(root.length).toLowerCase() : "";
  async function merged(isWanted: (name: string) => boolean): Promise<Record<string, string>> {
    const entries = source.entries
      .filter((entry) => isWanted(nameOf(entry)) && !entry.isLink && entry.size <= MAX_FILE_BYTES)
      .sort((a, b) => IN_ORDER.indexOf(nameOf(a)) - IN_ORDER.indexOf(nameOf(b)))
      .slice(0, 10);
    const all = (await source.read(entries)).flatMap((bytes) =>
      Object.entries(parseEnv(textOf(bytes).replace(/\r\n?/g, "\n"))),
    );
    return Object.fromEntries(
      all.flatMap(([name, value = ""]) =>
        variableNameSchema.safeParse(name).success ? [[name, value]] : [],
      ),
    );
  }
  return {
    values: await merged((name) => IN_ORDER.includes(name)),
    sampleNames: Object.keys(await merged((name) => SAMPLE.test(name))),
  };
}

/** `unset` are for the owner to set. `exposed` are secret keys under names that every visitor could read. */
export type Sorted = { variables: Record<string, string>; unset: string[]; exposed: string[] };

/** `isBackends` tells the settings of the app's original Supabase project, which the service supplies anew. */
export function sortVariables(
  { values, sampleNames }: EnvFiles,
  isBackends: (name: string) => boolean,
): Sorted {
  const names = [...new Set([...Object.keys(values), ...sampleNames])].filter(
    (name) => !isReservedName(name) && !isBackends(name),
  );
  const withValue = names.filter((name) => PUBLIC_NAME.test(name) && values[name]);
  const exposed = withValue.filter(
    (name) => /SERVICE_ROLE|SECRET/.test(name) || findSecrets(`${name}=${values[name]}`).length > 0,
  );
  const taken = withValue.filter((name) => !exposed.includes(name)).slice(0, MAX_VARIABLES);
  return {
    variables: Object.fromEntries(taken.map((name) => [name, values[name] ?? ""])),
    unset: names.filter((name) => !taken.includes(name) && !exposed.includes(name)),
    exposed,
  };
}
