import { deployRequestSchema } from "../api/deploys.ts";
import { jsonOption, readArguments, UsageError } from "./arguments.ts";
import { withConnection } from "./connection.ts";
import { printable } from "./progress.ts";
import { printResult } from "./project-commands.ts";

const WAIT_SECONDS = 60;

export function deployCommand(args: string[]): Promise<number> {
  const options = { ...jsonOption, commit: { type: "string" }, target: { type: "string" } } as const;
  const { values, positionals } = readArguments(args, ["<project>"], options);
  const [project = ""] = positionals;
  const request = deployRequestSchema.safeParse({ commit: values.commit, target: values.target }).data;
  if (!request) {
    throw new UsageError("--target is local or cloudflare.");
  }
  return withConnection(async ({ client, isOwn }) => {
    let deploy = await client.deploy(project, request);
    while (deploy.status === "building") {
      console.error(`Building ${deploy.commit.slice(0, 7)}.`);
      deploy = await client.getDeploy(project, deploy.id, WAIT_SECONDS);
    }
    const note =
      isOwn && deploy.target === "local" ? ["These links work while `stagewright serve` runs."] : [];
    const faults = (deploy.check?.faults ?? []).map(
      ({ route, message }) => `Warning: on ${route}: ${printable(message.split("\n")[0] ?? "")}`,
    );
    printResult(
      values.json,
      deploy,
      deploy.error
        ? [deploy.error]
        : [`Live: ${deploy.stableUrl}`, `This deploy: ${deploy.url}`, ...faults, ...note],
    );
    return deploy.status === "succeeded" ? 0 : 1;
  });
}

export function deploysCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<project>"], jsonOption);
  return withConnection(
    async ({ client }) => {
      const deploys = await client.deploys(positionals[0] ?? "");
      const lines = deploys.map(({ id, commit, status, live, url }) =>
        [id, commit.slice(0, 7), (live ? "live" : status).padEnd(9), url].join(" "),
      );
      return printResult(values.json, { deploys }, lines.length > 0 ? lines : ["There are no deploys yet."]);
    },
    { opensApps: false },
  );
}

export function rollbackCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<project>", "<deploy>"], jsonOption);
  const [project = "", id = ""] = positionals;
  return withConnection(async ({ client }) => {
    const deploy = await client.rollBack(project, id);
    return printResult(values.json, deploy, [`${deploy.stableUrl} now serves ${deploy.commit.slice(0, 7)}.`]);
  });
}
