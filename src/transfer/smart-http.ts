import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { ReadableStream as NodeReadableStream } from "node:stream/web";
import { createGunzip } from "node:zlib";
import { spawnGit } from "../projects/git.ts";
import type { Project } from "../projects/projects.ts";
import { packetLine, readCommands, refusalOf } from "./push-commands.ts";

export const GIT_SERVICES = ["git-upload-pack", "git-receive-pack"] as const;

type GitService = (typeof GIT_SERVICES)[number];

const TRANSFER_TIMEOUT_MS = 15 * 60_000;

function startService(project: Project, service: GitService, request: Request, args: string[]) {
  const protocol = request.headers.get("git-protocol") ?? "";
  const child = spawnGit([service.replace("git-", ""), "--stateless-rpc", ...args], {
    timeoutMs: TRANSFER_TIMEOUT_MS,
    env: { GIT_PROTOCOL: /^version=\d$/.test(protocol) ? protocol : "" },
    config: {
      "transfer.hideRefs": ["refs/drafts", "refs/replace"],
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
export async function advertiseRefs(
  project: Project,
  service: GitService,
  request: Request,
): Promise<Response> {
  await project.repository.refresh();
  const child = startService(project, service, request, ["--advertise-refs", project.repository.dir]);
  child.stdin.end();
  const isVersion2 = service === "git-upload-pack" && request.headers.get("git-protocol") === "version=2";
  if (!isVersion2) {
    child.stdout.unshift(`${packetLine(`# service=${service}\n`)}0000`);
  }
  return gitResponse(child.stdout, `${service}-advertisement`);
}

function bodyOf(request: Request): Readable {
  const body = request.body ? Readable.fromWeb(request.body as NodeReadableStream) : Readable.from([]);
  return request.headers.get("content-encoding") === "gzip" ? body.compose(createGunzip()) : body;
}

function exchange(child: ReturnType<typeof startService>, body: AsyncIterable<Buffer>): Readable {
  // A broken upload closes git's input, and git tells the client what went wrong.
  pipeline(body, child.stdin).catch(() => {});
  return child.stdout;
}

/** The second step: the fetch or the push itself. */
export async function exchangePack(
  project: Project,
  service: GitService,
  request: Request,
): Promise<Response> {
  const { repository } = project;
  const start = (dir: string) => startService(project, service, request, [dir]);
  if (service === "git-upload-pack") {
    await repository.refresh();
    return gitResponse(exchange(start(repository.dir), bodyOf(request)), `${service}-result`);
  }
  const { whole, ...commands } = await readCommands(bodyOf(request));
  const refusal = refusalOf(commands);
  if (refusal) {
    // git reads no answer before it has sent its pack.
    await Array.fromAsync(whole, () => {});
    return gitResponse(Readable.from([Buffer.from(refusal)]), `${service}-result`);
  }
  // The client hears that its push was taken only once it is stored.
  const report = await repository.change((dir) => buffer(exchange(start(dir), whole)));
  repository.onCommit?.();
  return gitResponse(Readable.from([report]), `${service}-result`);
}
