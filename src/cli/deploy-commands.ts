import { type Deploy, deployRequestSchema } from "../api/deploys.ts";
import { jsonOption, readArguments, UsageError } from "./arguments.ts";
import { withConnection } from "./connection.ts";
import { printable } from "./progress.ts";
import { printResult } from "./project-commands.ts";

const WAIT_SECONDS = 60;

function outcomeOf(project: string, { id, error, held, rehearsal, url, stableUrl }: Deploy): string[] {
  if (error) {
    return [error];
  }
  const notes = rehearsal?.notes.map((note) => `Note: ${note}`) ?? [];
  if (!held) {
    return [`Live: ${stableUrl}`, `This deploy: ${url}`, ...notes];
  }
  const way = held.some(({ kind }) => kind === "migration_failed")
    ? []
    : [`To publish it all the same: stagewright rollback ${project} ${id} --confirm`];
  return [
    "Not published, and live is unchanged:",
    ...held.map(({ message }) => `- ${message}`),
    ...notes,
    ...way,
  ];
}

export function deployCommand(args: string[]): Promise<number> {
  const options = {
    ...jsonOption,
    commit: { type: "string" },
    target: { type: "string" },
    confirm: { type: "boolean" },
    empty: { type: "boolean" },
  } as const;
  const { values, positionals } = readArguments(args, ["<project>"], options);
  const [project = ""] = positionals;
  const request = deployRequestSchema.safeParse({
    commit: values.commit,
    target: values.target,
    confirm: values.confirm,
    copyData: !values.empty,
  }).data;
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
    printResult(
      values.json,
      deploy,
      [...outcomeOf(project, deploy), ...(deploy.live ? note : [])].map(printable),
    );
    return deploy.live ? 0 : 1;
  });
}

export function deploysCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<project>"], jsonOption);
  return withConnection(
    async ({ client }) => {
      const deploys = await client.deploys(positionals[0] ?? "");
      const lines = deploys.map(({ id, commit, status, live, held, url }) =>
        [id, commit.slice(0, 7), (live ? "live" : held ? "held" : status).padEnd(9), url].join(" "),
      );
      return printResult(values.json, { deploys }, lines.length > 0 ? lines : ["There are no deploys yet."]);
    },
    { opensApps: false },
  );
}

export function rollbackCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<project>", "<deploy>"], {
    ...jsonOption,
    confirm: { type: "boolean" },
  });
  const [project = "", id = ""] = positionals;
  return withConnection(async ({ client }) => {
    const deploy = await client.rollBack(project, id, { confirm: values.confirm });
    return printResult(values.json, deploy, [`${deploy.stableUrl} now serves ${deploy.commit.slice(0, 7)}.`]);
  });
}
