import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { scratchDir } from "./folders.ts";
import { TOKEN } from "./service.ts";

export async function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_TERMINAL_PROMPT: "0" };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"];
  return (await promisify(execFile)("git", [...identity, ...args], { cwd, env })).stdout.trim();
}

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    content === null ? rmSync(join(dir, path)) : writeFileSync(join(dir, path), content);
  }
}

export function gitUrl(service, projectId, password = TOKEN) {
  return `${service.url.replace("//", `//me:${password}@`)}/v1/projects/${projectId}/git`;
}

/** A person's clone of a project. */
export async function cloneOf(service, projectId, token = TOKEN) {
  const dir = scratchDir();
  await git(dir, "clone", gitUrl(service, projectId, token), ".");
  return {
    dir,
    async push(files) {
      await git(dir, "pull", "--ff-only");
      writeFiles(dir, files);
      await git(dir, "add", "--all", "--force");
      await git(dir, "commit", "-m", "A change from a clone");
      await git(dir, "push");
      return git(dir, "rev-parse", "HEAD");
    },
  };
}

/** An empty repository behind git's own HTTP backend, for `user` with `password`. */
export async function startGitHost(password) {
  const dir = scratchDir();
  await git(dir, "init", "--bare", "--initial-branch=main");
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`user:${password}`)}`) {
      return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    }
    const url = new URL(request.url, "http://localhost");
    const backend = spawn("git", ["http-backend"], {
      env: {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: dir,
        GIT_HTTP_EXPORT_ALL: "1",
        REMOTE_USER: "user",
        REQUEST_METHOD: request.method,
        PATH_INFO: url.pathname,
        QUERY_STRING: url.search.slice(1),
        CONTENT_TYPE: request.headers["content-type"],
      },
    });
    // Git refuses some requests without reading them.
    request.pipe(backend.stdin).on("error", () => {});
    const output = await buffer(backend.stdout);
    const split = output.indexOf("\r\n\r\n");
    const lines = output.toString("latin1", 0, split).split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(split + 4));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return { dir, url: `http://127.0.0.1:${server.address().port}/` };
}
