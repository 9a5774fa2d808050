import { readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { ProjectInfo, ReportItem, StagewrightClient } from "../api/client.ts";
import { hasCode, undefinedIfMissing } from "../platform/errors.ts";
import { jsonOption, readArguments, UsageError } from "./arguments.ts";
import { withConnection } from "./connection.ts";
import { printable } from "./progress.ts";

export function printResult(asJson: boolean | undefined, result: unknown, lines: string[]): number {
  console.log(asJson ? JSON.stringify(result, null, 2) : printable(lines.join("\n")));
  return 0;
}

async function allProjects(client: StagewrightClient): Promise<ProjectInfo[]> {
  const projects: ProjectInfo[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.projects({ cursor });
    projects.push(...page.projects);
    cursor = page.next ?? undefined;
  } while (cursor);
  return projects;
}

export function listCommand(args: string[]): Promise<number> {
  const { values } = readArguments(args, [], jsonOption);
  return withConnection(
    async ({ client }) => {
      const projects = await allProjects(client);
      const lines = projects.map(({ name, template, head, previewUrl }) =>
        [name.padEnd(34), template.padEnd(11), head?.slice(0, 7) ?? "(empty)", previewUrl].join(" "),
      );
      return printResult(
        values.json,
        { projects },
        lines.length > 0 ? lines : ["There are no projects yet."],
      );
    },
    { opensApps: false },
  );
}

export function exportCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<project>", "[file]"], jsonOption);
  return withConnection(
    async ({ client }) => {
      const project = await client.project(positionals[0] ?? "");
      const file = resolve(positionals[1] ?? `${project.name}.zip`);
      await writeFile(file, await client.exportZip(project.id), { flag: "wx" }).catch((error) => {
        throw hasCode(error, "EEXIST") ? new Error(`${file} exists. Remove it or name another file.`) : error;
      });
      return printResult(values.json, { file }, [`Saved ${file}.`]);
    },
    { opensApps: false },
  );
}

const HEADINGS = { ok: "Works", changed: "Changed", needs_you: "Needs you" };

function reportLines({ status, message, fix }: ReportItem, project: string): string[] {
  const prompt = `'${fix?.replace(/\s+/g, " ").replaceAll("'", "'\\''")}'`;
  return [
    `${HEADINGS[status]}: ${message}`,
    ...(fix ? [`  Fix this: stagewright edit ${project} ${prompt}`] : []),
  ];
}

export async function importCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<zip or git URL>"], {
    ...jsonOption,
    branch: { type: "string" },
    remember: { type: "boolean" },
  });
  const [source = ""] = positionals;
  const isUrl = /^\w+:\/\/|^git@/.test(source);
  const zip = isUrl ? undefined : await readFile(source).catch(undefinedIfMissing);
  if (!isUrl && !zip) {
    throw new UsageError(`${source} doesn't exist. Name a zip file or a git URL.`);
  }
  return withConnection(async ({ client }) => {
    const project = await (zip
      ? client.importZip(new Uint8Array(zip))
      : client.importGit({ gitUrl: source, branch: values.branch, remember: values.remember }));
    const leftOut = project.leftOut.map(({ path, reason }) => `Left out ${path}: ${reason}`);
    return printResult(values.json, project, [
      ...leftOut,
      ...project.report
        .filter(({ topic }) => topic !== "files")
        .flatMap((item) => reportLines(item, project.name)),
      `Imported as ${project.name}. Preview: ${project.previewUrl}`,
    ]);
  });
}
