import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import semver from "semver";
import { z } from "zod";
import { Refusal } from "../../platform/errors.ts";
import { tempFolder } from "../../platform/sandbox/owned-folders.ts";

const FETCH_TIMEOUT_MS = 15_000;

const failureSchema = z.object({
  error: z.object({ code: z.string().nullish(), summary: z.string().default("") }),
});

function npmView(name: string, cwd: string, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<unknown> {
  const flags = ["--json", "--prefer-online", "--fetch-retries=0", `--fetch-timeout=${FETCH_TIMEOUT_MS}`];
  const args = ["view", ...flags, "--no-update-notifier", "--prefix", cwd, "--", name, "version"];
  return new Promise((resolve, reject) => {
    execFile("npm", args, { cwd, env, signal }, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout));
      } catch {
        // npm answers in JSON even when the registry refuses, so this is npm itself failing.
        error ? reject(error) : resolve(undefined);
      }
    });
  });
}

/**
 * The latest version of a package. npm does the asking, so the operator's registry, scopes, proxy
 * and certificates all apply. It runs in an empty folder, where no project's `.npmrc` is in reach.
 */
export async function latestVersion(
  name: string,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<string> {
  const cwd = tempFolder();
  const answer = await npmView(name, cwd, env, signal).finally(() =>
    rm(cwd, { recursive: true, force: true }),
  );

  const version = [answer].flat().at(-1);
  if (typeof version === "string" && semver.valid(version)) {
    return version;
  }
  const failure = failureSchema.safeParse(answer).data?.error;
  if (!failure || failure.code === "E404") {
    throw new Refusal(
      "doesn't exist in the registry. Check the spelling, or use a package that you are sure of",
    );
  }
  const reason = failure.summary.replace(/\/\/[^/\s]*@/g, "//");
  throw new Refusal(`couldn't be looked up in the registry (${reason}). Try again, or build without it`);
}
