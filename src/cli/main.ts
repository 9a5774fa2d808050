import { readFileSync } from "node:fs";
import { messageOf } from "../platform/errors.ts";
import { VERSION } from "../platform/package-info.ts";
import { SettingsError } from "../platform/settings.ts";
import { UsageError } from "./arguments.ts";

type Command = (args: string[]) => Promise<number>;

// Loaded on demand, so that a quick command doesn't pay for the whole service.
const COMMANDS = new Map<string, () => Promise<Command>>([
  ["serve", async () => (await import("./serve.ts")).serveCommand],
  ["worker", async () => (await import("./serve.ts")).workerCommand],
  ["demo", async () => (await import("./run-commands.ts")).demoCommand],
  ["new", async () => (await import("./run-commands.ts")).newCommand],
  ["edit", async () => (await import("./run-commands.ts")).editCommand],
  ["continue", async () => (await import("./run-commands.ts")).continueCommand],
  ["list", async () => (await import("./project-commands.ts")).listCommand],
  ["export", async () => (await import("./project-commands.ts")).exportCommand],
  ["import", async () => (await import("./project-commands.ts")).importCommand],
  ["deploy", async () => (await import("./deploy-commands.ts")).deployCommand],
  ["deploys", async () => (await import("./deploy-commands.ts")).deploysCommand],
  ["rollback", async () => (await import("./deploy-commands.ts")).rollbackCommand],
  ["mcp", async () => (await import("./mcp.ts")).mcpCommand],
  ["check", async () => (await import("./check.ts")).checkCommand],
  ["check-sql", async () => (await import("./check-sql.ts")).checkSqlCommand],
  ["backup", async () => (await import("./backup-commands.ts")).backupCommand],
  ["restore", async () => (await import("./backup-commands.ts")).restoreCommand],
  ["doctor", async () => (await import("./doctor.ts")).doctorCommand],
]);

async function main(argv: string[]): Promise<number> {
  const [name = "", ...args] = argv;
  if (name === "help" || argv.includes("--help") || argv.includes("-h")) {
    process.stdout.write(readFileSync(new URL("./usage.txt", import.meta.url)));
    return 0;
  }
  if (name === "--version") {
    console.log(VERSION);
    return 0;
  }
  try {
    const load = COMMANDS.get(name);
    if (!load) {
      throw new UsageError(
        `${name ? `"${name}" is not a command.` : "Name a command."} Use one of: ${[...COMMANDS.keys()].join(", ")}.`,
      );
    }
    return await (await load())(args);
  } catch (error) {
    console.error(
      error instanceof UsageError ? `${error.message} See \`stagewright --help\`.` : messageOf(error),
    );
    return error instanceof UsageError || error instanceof SettingsError ? 2 : 1;
  }
}

const exitCode = await main(process.argv.slice(2));
// A pipe takes output asynchronously, and exiting at once would cut it short.
process.stdout.write("", () => process.exit(exitCode));
