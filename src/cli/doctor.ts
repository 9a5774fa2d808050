import { execFile } from "node:child_process";
import { access, constants, mkdir } from "node:fs/promises";
import { promisify } from "node:util";
import { StagewrightClient } from "../api/client.ts";
import { findBrowser } from "../browser/find-browser.ts";
import { hasModelSetUp } from "../models/models.ts";
import { messageOf } from "../platform/errors.ts";
import { packagePath } from "../platform/package-info.ts";
import { loadPolicy } from "../platform/policy/policy.ts";
import { Sandbox } from "../platform/sandbox/sandbox.ts";
import { readSettings, type Settings } from "../platform/settings.ts";
import { jsonOption, readArguments, UsageError } from "./arguments.ts";
import { connect, findService } from "./connection.ts";

type Check = {
  name: string;
  /** Without it, something is skipped or refused but the service works. */
  optional?: boolean;
  appliesTo?(settings: Settings): boolean;
  /** Says what was found, or throws the fix. */
  run(settings: Settings): Promise<string>;
};

const MARKS = { ok: "✓", warning: "!", error: "✗" };

function fail(fix: string): never {
  throw new Error(fix);
}

async function versionOf(program: string, fix: string): Promise<string> {
  const { stdout } = await promisify(execFile)(program, ["--version"], { timeout: 20_000 }).catch(() =>
    fail(fix),
  );
  return stdout.trim();
}

const GET_A_BROWSER =
  "No browser was found, so the render check is skipped. `stagewright serve` fetches one when it starts. Or install Chromium (`sudo apt-get install chromium` on Debian) or Google Chrome, or set STAGEWRIGHT_BROWSER to its path.";

const CHECKS: Check[] = [
  { name: "Node", run: async () => process.version },
  { name: "git", run: () => versionOf("git", "Install git 2.36 or later.") },
  { name: "npm", run: () => versionOf("npm", "Install npm. It fetches the templates' packages.") },
  {
    name: "Browser",
    optional: true,
    run: async ({ browserPath, cacheDir }) =>
      versionOf(findBrowser(browserPath, cacheDir) ?? fail(GET_A_BROWSER), GET_A_BROWSER),
  },
  {
    name: "Sandbox",
    optional: true,
    async run({ isSandboxOff }) {
      const status = await new Sandbox({ optOut: isSandboxOff }).check();
      if (!status.available) {
        fail(status.fix);
      }
      return status.kind === "none"
        ? fail("It is turned off: agents' code runs unconfined. Unset STAGEWRIGHT_SANDBOX.")
        : status.kind;
    },
  },
  {
    name: "Model",
    optional: true,
    async run(settings) {
      // Only a service can read what was entered in the studio. One that can't be asked has a line of its own.
      const service = await findService(settings).catch(() => undefined);
      const set = hasModelSetUp(settings) ? settings.models.model : null;
      const model = service ? (await new StagewrightClient(service).service()).model : set;
      return (
        model ??
        fail(
          "Set ANTHROPIC_API_KEY, or enter any provider's key in the studio, to use the built-in agent. `demo` and `mcp` work without one.",
        )
      );
    },
  },
  {
    name: "Data folder",
    async run({ dataDir }) {
      await mkdir(dataDir, { recursive: true, mode: 0o700 })
        .then(() => access(dataDir, constants.W_OK))
        .catch(() => fail(`${dataDir} can't be written. Set STAGEWRIGHT_DATA_DIR to a folder that can.`));
      return dataDir;
    },
  },
  {
    name: "Store",
    async run({ cluster }) {
      if (!cluster) {
        return "embedded";
      }
      const address = await (await import("../platform/store/shared-store.ts")).checkSharedStore(cluster);
      return `Postgres and the bucket answer; other nodes reach this one at ${cluster.nodeHost ?? address}`;
    },
  },
  {
    name: "Apps' data",
    async run({ appsDatabaseUrl: url }) {
      const server =
        url && (await (await import("../backend/postgres/check-server.ts")).checkAppsServer(url));
      return server ? `Postgres ${server.version}, with ${server.connections} connections` : "embedded";
    },
  },
  {
    name: "Apps' server",
    optional: true,
    appliesTo: ({ appsDatabaseUrl }) => appsDatabaseUrl !== undefined,
    async run({ appsDatabaseUrl = "", cluster }) {
      const { remarksOnAppsServer } = await import("../backend/postgres/check-server.ts");
      const remarks = await remarksOnAppsServer(appsDatabaseUrl, cluster?.databaseUrl);
      return remarks.length > 0 ? fail(remarks.join(" ")) : "apart, closed, and with every extension";
    },
  },
  {
    name: "Policies",
    async run({ policyDir }) {
      await loadPolicy(packagePath("policies"), policyDir);
      return policyDir ? `the defaults, overridden by ${policyDir}` : "the defaults";
    },
  },
  { name: "Service", run: async (settings) => (await findService(settings))?.url ?? "not running" },
];

/** It goes through the service, which has the keys that were entered and is where a run's calls come from. */
function modelCall(wanted: string | undefined): Check {
  return {
    name: "Model call",
    async run({ env }) {
      const connection = await connect(env);
      const { model, works, message } = await connection.client
        .testModel({ model: wanted })
        .finally(connection.close);
      return works ? `${model}: ${message}` : fail(`${model}: ${message}`);
    },
  };
}

async function resultOf({ name, optional, run }: Check, settings: Settings) {
  try {
    return { name, status: "ok" as const, detail: await run(settings) };
  } catch (error) {
    return { name, status: optional ? ("warning" as const) : ("error" as const), detail: messageOf(error) };
  }
}

export async function doctorCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["[model]"], {
    ...jsonOption,
    model: { type: "boolean" },
  });
  const [model] = positionals;
  if (model && !values.model) {
    throw new UsageError(`To test that model, write --model ${model}.`);
  }
  const settings = readSettings(process.env);
  const due = CHECKS.filter(({ appliesTo }) => appliesTo?.(settings) ?? true);
  const checks = await Promise.all(due.map((check) => resultOf(check, settings)));
  // It comes last, since it may start a service that the other checks would find.
  if (values.model) {
    checks.push(await resultOf(modelCall(model), settings));
  }
  const lines = checks.map(({ name, status, detail }) => `${MARKS[status]} ${name.padEnd(12)} ${detail}`);
  console.log(values.json ? JSON.stringify({ checks }, null, 2) : lines.join("\n"));
  return checks.some(({ status }) => status === "error") ? 1 : 0;
}
