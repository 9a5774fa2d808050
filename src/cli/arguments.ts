import { type ParseArgsConfig, parseArgs } from "node:util";
import { messageOf } from "../platform/errors.ts";

export class UsageError extends Error {}

type OptionsConfig = NonNullable<ParseArgsConfig["options"]>;

export function parseArguments<const Options extends OptionsConfig>(args: string[], options: Options) {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** Parses a command's arguments. `names` are its positionals, with the optional ones in brackets. */
export function readArguments<const Options extends OptionsConfig>(
  args: string[],
  names: string[],
  options: Options,
) {
  const parsed = parseArguments(args, options);
  const missing = names.find((name, index) => !name.startsWith("[") && !parsed.positionals[index]?.trim());
  if (missing) {
    throw new UsageError(`${missing} is missing.`);
  }
  if (parsed.positionals.length > names.length) {
    throw new UsageError(
      `"${parsed.positionals[names.length]}" is one argument too many. Put a prompt in quotes.`,
    );
  }
  return parsed;
}

export const jsonOption = { json: { type: "boolean" } } as const;
