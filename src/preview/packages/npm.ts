import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PreviewError } from "../../platform/errors.ts";

const DEADLINE_MS = 300_000;
const KEPT_VARIABLES =
  /^(PATH|HOME|USERPROFILE|APPDATA|LOCALAPPDATA|SystemRoot|TMPDIR|TEMP|npm_config_.+|(https?|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|NPM_TOKEN)$/i;
/** Set by an `npm start` that launched the service, and about its checkout. */
const INHERITED_SETTINGS =
  /^npm_config_(local_prefix|prefix|global|omit|production|loglevel|allow_scripts)$/i;

// npm's standard input closes when the service dies, and nobody would end it after that.
const END_WITH_SERVICE =
  'process.stdin.on("end", () => process.kill(process.pid, "SIGKILL")).resume().unref();';
const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(END_WITH_SERVICE)}`;

const NO_GIT = "git-dependencies-are-not-allowed";
const FLAGS = [
  "--ignore-scripts",
  // A git dependency can run code while it is fetched, so npm gets no git.
  `--git=${NO_GIT}`,
  "--include=dev",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  "--fetch-retries=1",
  "--fetch-retry-mintimeout=1000",
  "--loglevel=error",
  "--prefix=.",
];

function reason(error: { stderr?: string; code?: unknown; killed?: boolean; message: string }): string {
  if (error.killed) {
    return `it took more than ${DEADLINE_MS / 1000} s.`;
  }
  if (error.code === "ENOENT") {
    return "npm is not on the PATH. Install Node.js with npm.";
  }
  if (error.stderr?.includes(NO_GIT)) {
    return 'one of them needs a package from git, and only registry versions are installed. Find it by "git+" in package-lock.json, and remove what depends on it.';
  }
  const lines = (error.stderr || error.message)
    .split("\n")
    .map((line) => line.replace(/^npm (error|ERR!) ?/, "").trim())
    .filter((line) => line && !line.includes("complete log"));
  // A registry's address may carry a password.
  return lines
    .slice(0, 3)
    .join(" ")
    .replace(/\/\/[^/\s]*@/g, "//");
}

/** Runs npm in `dir` with install scripts off, and gives its output. `what` names the packages in the error. */
export async function npm(
  args: string[],
  { dir, what, env, signal }: { dir: string; what: string; env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<string> {
  const kept = Object.entries(env).filter(
    ([name]) => KEPT_VARIABLES.test(name) && !INHERITED_SETTINGS.test(name),
  );
  try {
    const { stdout } = await promisify(execFile)("npm", [...args, ...FLAGS], {
      cwd: dir,
      env: { PATH: process.env.PATH, HOME: process.env.HOME, ...Object.fromEntries(kept), NODE_OPTIONS },
      signal,
      timeout: DEADLINE_MS,
      killSignal: "SIGKILL",
      shell: process.platform === "win32",
      maxBuffer: 16 * 2 ** 20,
    });
    return stdout;
  } catch (error) {
    signal.throwIfAborted();
    throw new PreviewError(`Installing ${what} failed: ${reason(error as Error)}`);
  }
}
