import { rm } from "node:fs/promises";
import { unescape as unescapeUserInfo } from "node:querystring";
import type { PushRequest, PushResult } from "../api/projects.ts";
import { basicAuthorization } from "../platform/basic-auth.ts";
import { RequestError } from "../platform/errors.ts";
import { tempFolder } from "../platform/sandbox/owned-folders.ts";
import { GitError, type GitOptions } from "../projects/git.ts";
import type { Project } from "../projects/projects.ts";
import { Repository, type TreeEntry } from "../projects/repository.ts";
import { requireHead } from "../projects/versions.ts";
import type { Source } from "./source.ts";

const NETWORK_VARIABLES = /^((https?|all|no)_proxy|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR))$/i;
const TOKEN_FIELD = "Send it as `password`.";

type Remote = { url: string; username?: string; password?: string; mayRedirect?: boolean };

/** The URL apart from its sign-in. Local paths and SSH are refused: they would act with the service's own files and keys. */
export function credentialsOf(remote: Remote): { url: string; username: string; password: string } {
  const url = URL.parse(remote.url);
  if (!url || !["https:", "http:", "git:"].includes(url.protocol)) {
    const message = "Give the repository's https:// URL. For a private one, add an access token.";
    throw new RequestError(400, "invalid_git_url", message, TOKEN_FIELD);
  }
  const password = remote.password ?? unescapeUserInfo(url.password);
  const username = remote.username ?? (unescapeUserInfo(url.username) || (password ? "git" : ""));
  url.username = "";
  url.password = "";
  return { url: url.href, username, password };
}

export function checkBranch(branch: string): string {
  if (!/^\w[\w./-]*$/.test(branch)) {
    throw new RequestError(400, "invalid_branch", "Use letters, digits and . / - _ in the branch's name.");
  }
  return branch;
}

export async function withClone<Result>(use: (clone: Repository) => Promise<Result>): Promise<Result> {
  const clone = new Repository(tempFolder());
  try {
    await clone.create();
    return await use(clone);
  } finally {
    await rm(clone.dir, { recursive: true, force: true });
  }
}

export function connectionTo(remote: Remote, env: NodeJS.ProcessEnv): { url: string; options: GitOptions } {
  const { url, username, password } = credentialsOf(remote);
  const authorization = `Authorization: ${basicAuthorization(username, password)}`;
  const config = {
    ...Object.fromEntries(["https", "http", "git"].map((name) => [`protocol.${name}.allow`, "always"])),
    "transfer.fsckObjects": "true",
    // A redirect must not carry the password to another host.
    "http.followRedirects": remote.mayRedirect && !username ? "initial" : "false",
    ...(username && { "http.extraHeader": authorization }),
  };
  const network = Object.entries(env).filter(([name]) => NETWORK_VARIABLES.test(name));
  return { url, options: { config, env: Object.fromEntries(network) as Record<string, string> } };
}

function failureInWords(output: string): string {
  const missing = /couldn't find remote ref (?:refs\/heads\/)?(\S+)/.exec(output)?.[1];
  if (missing) {
    return missing === "HEAD"
      ? "The repository is empty, or has no default branch. Push to it first, or name a branch."
      : `The repository has no branch "${missing}". Check its name, or leave it out for the default branch.`;
  }
  const said = output.slice(0, 500).trim().replace(/\.$/, "");
  if (/\[remote rejected\]/.test(output)) {
    return `The remote refused the push. Check the branch's protection rules, or use another branch. git said: ${said}.`;
  }
  const mayLackEnding = /not found|not valid|error: 30\d/.test(output);
  return `git failed: ${said}. Check the URL${mayLackEnding ? ", and try it with .git at its end" : ", and that the host is up"}.`;
}

export function remoteFailure(error: unknown): unknown {
  if (!(error instanceof GitError)) {
    return error;
  }
  if (/\[rejected\]/.test(error.message)) {
    const message =
      "The remote branch has commits that this project lacks. Push to another branch, or merge them in a clone.";
    return new RequestError(409, "remote_ahead", message);
  }
  if (/could not read Username|Authentication failed|error: 40[13]/.test(error.message)) {
    const message = "The remote wants a sign-in, or refused this one. Give an access token that it accepts.";
    return new RequestError(400, "git_remote_failed", message, TOKEN_FIELD);
  }
  return new RequestError(400, "git_remote_failed", failureInWords(error.message));
}

/** Offers the newest commit of a remote's branch, by default its default one, to `use`. */
export async function withRemoteSource<Result>(
  remote: Remote & { branch?: string },
  env: NodeJS.ProcessEnv,
  use: (source: Source<TreeEntry>, commit: string) => Promise<Result>,
): Promise<Result> {
  const { url, options } = connectionTo(remote, env);
  const ref = remote.branch ? `refs/heads/${checkBranch(remote.branch)}` : "HEAD";
  return withClone(async (clone) => {
    const fetchHead = (...flags: string[]) =>
      clone.git(["fetch", "--quiet", "--no-tags", ...flags, "--", url, ref], options);
    await fetchHead("--depth=1")
      // A plain file server can't send a shallow history.
      .catch((error) => (/shallow/.test(error.message) ? fetchHead() : Promise.reject(error)))
      .catch((error) => Promise.reject(remoteFailure(error)));
    const commit = (await clone.git(["rev-parse", "FETCH_HEAD"])).trim();
    const name = /([^/]+?)(\.git|\/git)?\/*$/.exec(new URL(url).pathname)?.[1];
    return use(
      { name, entries: await clone.entries(commit), read: (entries) => clone.contents(entries) },
      commit,
    );
  });
}

/** Pushes main, never by force. */
export async function pushToRemote(
  project: Project,
  request: PushRequest,
  env: NodeJS.ProcessEnv,
): Promise<PushResult> {
  const { url, options } = connectionTo(request, env);
  const branch = checkBranch(request.branch ?? "main");
  const commit = await requireHead(project);
  await project.repository
    .git(["push", "--quiet", "--", url, `${commit}:refs/heads/${branch}`], options)
    .catch((error) => Promise.reject(remoteFailure(error)));
  return { commit, branch };
}
