import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { ReadableStream as NodeReadableStream } from "node:stream/web";
import { createGunzip } from "node:zlib";
import { spawnGit } from "../projects/git.ts";
import type { Project } from "../projects/projects.ts";

export const GIT_SERVICES = ["git-upload-pack", "git-receive-pack"] as const;

type GitService = (typeof GIT_SERVICES)[number];

const TRANSFER_TIMEOUT_MS = 15 * 60_000;

function startService(project: Project, service: GitService, request: Request, flags: string[]) {
  const protocol = request.headers.get("git-protocol") ?? "";
  const child = spawnGit([service.replace("git-", ""), "--stateless-rpc", ...flags, project.repository.dir], {
    timeoutMs: TRANSFER_TIMEOUT_MS,
    env: { GIT_PROTOCOL: /^version=\d$/.test(protocol) ? protocol : "" },
    config: {
      "transfer.hideRefs": "refs/drafts",
      // A forced push could drop a commit that a run has already reported.
      "receive.denyNonFastForwards": "true",
      "receive.denyDeletes": "true",
      "receive.fsckObjects": "true",
      "receive.maxInputSize": String(project.policy.limits.maxStageBytes),
    },
  });
  child.on("error", (error) => child.stdout.destroy(error));
  child.stderr.resume();
  return child;
}

function gitResponse(body: Readable, type: string): Response {
  const headers = { "content-type": `application/x-${type}`, "cache-control": "no-store" };
  return new Response(Readable.toWeb(body) as ReadableStream, { headers });
}

/** The first step of git's smart HTTP protocol: the refs on offer. */
export function advertiseRefs(project: Project, service: GitService, request: Request): Response {
  const child = startService(project, service, request, ["--advertise-refs"]);
  child.stdin.end();
  const isVersion2 = service === "git-upload-pack" && request.headers.get("git-protocol") === "version=2";
  if (!isVersion2) {
    const line = `# service=${service}\n`;
    child.stdout.unshift(`${(line.length + 4).toString(16).padStart(4, "0")}${line}0000`);
  }
  return gitResponse(child.stdout, `${service}-advertisement`);
}

/** The second step: the fetch or the push itself. */
export function exchangePack(project: Project, service: GitService, request: Request): Response {
  const child = startService(project, service, request, []);
  const body = request.body ? Readable.fromWeb(request.body as NodeReadableStream) : Readable.from([]);
  const isGzipped = request.headers.get("content-encoding") === "gzip";
  // A broken upload closes git's input, and git tells the client what went wrong.
  pipeline([body, ...(isGzipped ? [createGunzip()] : []), child.stdin]).catch(() => {});
  return gitResponse(child.stdout, `${service}-result`);
}
