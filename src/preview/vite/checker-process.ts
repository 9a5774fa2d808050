import { join } from "node:path";
import { API, type Diagnostic, type Snapshot } from "typescript-native/async";
import { createFileSystemWithLib } from "typescript-native/fs";
import { serveJobs } from "../../platform/processes/jobs.ts";
import { textOf } from "../../platform/text.ts";
import type { SourceFault } from "../builder.ts";
import type { Install } from "../packages/installs.ts";
import { appScripts } from "./outline.ts";
import { readTsconfigData } from "./tsconfig.ts";

export type CheckJob = {
  files: Map<string, Uint8Array>;
  install: Install;
  /** The template's tsconfig.json, which is trusted. The app's is not. */
  tsconfig: string;
};

const ERROR = 1;
const UNTYPED_PACKAGE = 7016;
const MAX_CHAIN = 3;

const api = new API({ cwd: "/", useCaseSensitiveFileNames: true });
/** While the last snapshot lives, the compiler keeps the packages' declarations parsed. */
let lastSnapshot: Snapshot | undefined;

function explain(diagnostic: Diagnostic, depth = 0): string {
  const next = depth < MAX_CHAIN ? diagnostic.messageChain?.[0] : undefined;
  return next ? `${diagnostic.text} ${explain(next, depth + 1)}` : diagnostic.text;
}

function toFault(diagnostic: Diagnostic, root: string, folders: string[]): SourceFault {
  const hide = (text: string) =>
    folders.reduce((rest, folder) => rest.replaceAll(`${folder}/`, ""), text.replaceAll(`${root}/`, ""));
  const untyped = diagnostic.code === UNTYPED_PACKAGE;
  const message = untyped
    ? `${diagnostic.text} Add its @types package with npm_install.`
    : explain(diagnostic);
  return {
    message: `${hide(message)} (TS${diagnostic.code})`,
    file: diagnostic.fileName && hide(diagnostic.fileName),
    line: diagnostic.startPosition && diagnostic.startPosition.line + 1,
  };
}

/** The compiler's whole file system is the app's files, its own libraries and the installed packages. */
async function check({ files, install, tsconfig }: CheckJob): Promise<SourceFault[]> {
  const slashed = (path: string) => path.replaceAll("\\", "/");
  const root = slashed(join(install.dirs[0], "app"));
  const text = (path: string) => {
    const bytes = files.get(path);
    return bytes && textOf(bytes);
  };
  const visible = [...files.keys()].filter(
    (path) => /\.(m?[jt]sx?|json)$/.test(path) && !/(^|\/)package\.json$/.test(path),
  );
  const modules = install.dirs.map((dir) => slashed(join(dir, "node_modules")));
  const fileSystem = createFileSystemWithLib(
    visible.map((path) => [`${root}/${path}`, text(path) ?? ""] as const),
    { symlinks: Object.fromEntries(modules.map((dir) => [dir, { target: dir, host: true }])) },
  );

  const { paths, strictness, jsxImportSource } = readTsconfigData(text);
  const rootFiles = appScripts(files.keys()).map((path) => `${root}/${path}`);
  const trusted = JSON.parse(tsconfig).compilerOptions;
  const globalTypes = install.extra.filter((name) => name === "@types/node").map(() => "node");
  const compilerOptions = {
    ...trusted,
    ...strictness,
    paths,
    ...(jsxImportSource && { jsxImportSource }),
    types: [...(trusted.types ?? []), ...globalTypes],
  };
  const config = await api.parseJsonConfigFileContent(
    { compilerOptions, files: rootFiles },
    { configDirectory: root },
  );
  const typeRoots = modules.flatMap((dir) => [`${dir}/@types`, dir]);

  const snapshot = await api.createSnapshot({
    fileSystem,
    createPrograms: [{ rootFiles, compilerOptions: { ...config.options, typeRoots } }],
  });
  const [program] = snapshot.operation.createdPrograms;
  const diagnostics = await Promise.all([
    program.getSyntacticDiagnostics(rootFiles),
    program.getSemanticDiagnostics(),
    program.getProgramDiagnostics(),
  ]);
  await lastSnapshot?.dispose();
  lastSnapshot = snapshot;

  // What follows from a syntax error is noise.
  const [syntactic, ...rest] = diagnostics;
  const firstPerFile = new Map(syntactic.toReversed().map((diagnostic) => [diagnostic.fileName, diagnostic]));
  return [...firstPerFile.values(), ...rest.flat().filter(({ fileName }) => !firstPerFile.has(fileName))]
    .filter(({ category, fileName }) => category === ERROR && (fileName?.startsWith(`${root}/`) ?? true))
    .map((diagnostic) => toFault(diagnostic, root, install.dirs.map(slashed)));
}

const jobs = { check };
export type CheckerJobs = typeof jobs;
serveJobs(jobs);
