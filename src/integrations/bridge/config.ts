import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { z } from "zod";
import { messageOf } from "../../platform/errors.ts";

const VARIABLE = /\$\{(?:env:)?([\w/]+)(?::-([^}]*))?\}/g;
const SECRET_NAME = /key|token|secret|passw|auth|credential/i;

const texts = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

// Loose, because each client adds fields of its own.
const serverSchema = z
  .looseObject({
    command: z.string().optional(),
    args: z.array(z.union([z.string(), z.number().transform(String)])).optional(),
    env: texts.optional(),
    envFile: z.string().optional(),
    cwd: z.string().optional(),
    url: z.string().optional(),
    headers: texts.optional(),
    disabled: z.boolean().optional(),
    tool_prefix: z.string().optional(),
  })
  .refine(({ command, url }) => Boolean(command) !== Boolean(url), "Give either `command` or `url`");

/** A server to start (`command`), or a Streamable HTTP endpoint (`url`). */
export type McpServerConfig = {
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  envFile?: string;
  cwd?: string;
  url?: string;
  headers?: Record<string, string>;
  tool_prefix?: string;
};

export function checkedConfig(name: string, config: unknown): McpServerConfig & { disabled?: boolean } {
  const parsed = serverSchema.safeParse(config);
  if (!parsed.success) {
    throw new Error(`The MCP server "${name}" is set up wrongly:\n${z.prettifyError(parsed.error)}`);
  }
  return parsed.data;
}

/** Fills in `${VAR}`, `${env:VAR}` and `${VAR:-default}`, and reads `envFile`. */
export function expandConfig(config: McpServerConfig, env: NodeJS.ProcessEnv): McpServerConfig {
  const variables: NodeJS.ProcessEnv = { userHome: homedir(), pathSeparator: sep, "/": sep, ...env };
  const expand = (text: string) =>
    text.replace(VARIABLE, (_, name: string, fallback?: string) => {
      const value = variables[name] || (fallback ?? variables[name]);
      if (value === undefined) {
        throw new Error(`its settings use \${${name}}, which is not set. Set it and restart`);
      }
      return value;
    });
  const expanded: McpServerConfig = JSON.parse(JSON.stringify(config), (_, value) =>
    typeof value === "string" ? expand(value) : value,
  );
  const fromFile =
    expanded.envFile &&
    parseEnv(
      new TextDecoder().decode(readFileSync(resolve(variables.workspaceFolder ?? "", expanded.envFile))),
    );
  return { ...expanded, env: { ...(fromFile as Record<string, string>), ...expanded.env } };
}

/** What must be masked if the server repeats it: settings named like a secret, and such variables used anywhere. */
export function secretsIn(config: McpServerConfig, env: NodeJS.ProcessEnv): string[] {
  const expanded = expandConfig(config, env);
  const used = [...JSON.stringify(config).matchAll(VARIABLE)].map(
    ([, name = ""]) => [name, env[name]] as const,
  );
  return [...Object.entries({ ...expanded.env, ...expanded.headers }), ...used]
    .filter(([name]) => SECRET_NAME.test(name))
    .map(([, value = ""]) => value.replace(/^(Bearer|Basic) /i, ""));
}

/** Reads a file as Claude Desktop, Cursor or VS Code writes it: comments and a BOM are fine. */
export function readMcpConfig(file: string): {
  servers: [string, McpServerConfig][];
  workspaceFolder: string;
} {
  try {
    const faults: ParseError[] = [];
    const text = new TextDecoder().decode(readFileSync(file));
    const document = parse(text, faults, { allowTrailingComma: true });
    if (faults[0]) {
      throw new Error(
        `${printParseErrorCode(faults[0].error)} on line ${text.slice(0, faults[0].offset).split("\n").length}`,
      );
    }
    const listed = z
      .record(z.string(), z.unknown())
      .safeParse(document?.mcpServers ?? document?.servers).data;
    if (!listed) {
      throw new Error('it must have the form {"mcpServers": {"name": {…}}}');
    }
    const servers = Object.entries(listed).map(
      ([name, config]) => [name, checkedConfig(name, config)] as const,
    );
    const folder = dirname(resolve(file));
    return {
      servers: servers.filter(([, { disabled }]) => !disabled).map(([name, config]) => [name, config]),
      workspaceFolder: /^\.(cursor|vscode)$/.test(basename(folder)) ? dirname(folder) : folder,
    };
  } catch (error) {
    throw new Error(`The MCP config ${file} can't be used: ${messageOf(error)}`);
  }
}
