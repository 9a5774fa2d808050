import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { verificationOf } from "../api/gaps.ts";
import type { AppMap } from "../gates/map/app-map.ts";
import type { GateReport, GateResult } from "../gates/report.ts";
import { jsonIn } from "../gates/world/exchange.ts";
import { messageOf, RequestError } from "../platform/errors.ts";
import { readSettings } from "../platform/settings.ts";
import { closable } from "../server/assembly/closing.ts";
import { jsonOption, readArguments, UsageError } from "./arguments.ts";
import { commitSource, folderSource } from "./check/app-source.ts";
import { openFolderChecker } from "./check/folder-checker.ts";
import { htmlReport } from "./check/html-report.ts";
import { EXIT_CODES, jsonOf, summaryOf, verdictOf } from "./check/summary.ts";
import { printable } from "./progress.ts";
import { prepareMachine } from "./set-up/prepare-machine.ts";
import { stopRequested } from "./stop-signal.ts";

const OPTIONS = {
  ...jsonOption,
  base: { type: "string" },
  report: { type: "string", default: "stagewright-check.html" },
  map: { type: "string" },
} as const;

type Request = { folder: string; base?: string; report: string; map?: string };

function showResult({ gate, status, milliseconds }: GateResult): void {
  console.error(`${gate}: ${status} (${(milliseconds / 1000).toFixed(1)} s)`);
}

/** A file that is missing or holds something else only makes the check a full one. */
async function readMap(path: string | undefined): Promise<AppMap | undefined> {
  const map = path && jsonIn(await readFile(path, "utf8").catch(() => ""));
  return typeof map === "object" && map !== null && "madeBy" in map ? (map as AppMap) : undefined;
}

async function save(path: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  } catch (error) {
    throw new UsageError(`${path} can't be written (${messageOf(error)}). Name another place.`);
  }
}

async function check(
  request: Request,
  checker: Awaited<ReturnType<typeof openFolderChecker>>,
  signal: AbortSignal,
): Promise<GateReport> {
  const options = { ...checker, ignored: [request.report, request.map ?? ""] };
  const baseSource =
    request.base === undefined ? undefined : await commitSource(request.folder, request.base, options);
  const app = await checker.read(await folderSource(request.folder, options));
  const base = baseSource && (await checker.read(baseSource));
  let earlier = await readMap(request.map);
  if (base && earlier?.treeId !== base.tree.id) {
    console.error(`Using the app as it is at ${request.base}, to learn what works there`);
    earlier = (await checker.verify({ ...base, variables: app.variables }, { signal })).map;
  }
  const report = await checker.verify(app, {
    base: base?.tree,
    earlier: base && earlier,
    signal,
    onResult: showResult,
  });
  const sql = await checker.checkSql(app, { base: base?.tree, signal });
  showResult(sql);
  const results = [...report.results, sql];
  // The next check's base is this version if it is merged, and else the same as now.
  const map = report.passed || !base ? report.map : earlier;
  return {
    ...report,
    ...verificationOf(results),
    results,
    map,
    passed: report.passed && sql.status !== "failed",
  };
}

/** `stagewright check`. Returns the exit code. */
export async function checkCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["[folder]"], OPTIONS);
  const folder = resolve(positionals[0] ?? ".");
  if (!(await stat(folder).catch(() => undefined))?.isDirectory()) {
    throw new UsageError(`${folder} is no folder. Name the one that holds the app's package.json.`);
  }
  const request = {
    folder,
    base: values.base,
    report: resolve(values.report),
    map: values.map && resolve(values.map),
  };
  const settings = readSettings(process.env);
  await prepareMachine(settings);
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort(new Error("The check was stopped.")));
  const checker = await closable((onClose) => openFolderChecker(settings, onClose));
  try {
    const report = await check(request, checker, stop.signal);
    await save(request.report, await htmlReport(basename(folder), report));
    await (request.map && report.map && save(request.map, JSON.stringify(report.map)));
    console.log(values.json ? JSON.stringify(jsonOf(report), null, 2) : printable(summaryOf(report)));
    console.error(`The report, with steps and pictures: ${request.report}`);
    return EXIT_CODES[verdictOf(report)];
  } catch (error) {
    if (error instanceof UsageError || (error instanceof RequestError && error.status < 429)) {
      throw new UsageError(error.message);
    }
    console.error(`The app was not judged. ${printable(messageOf(error))}`);
    return EXIT_CODES.not_judged;
  } finally {
    await checker.close();
  }
}
