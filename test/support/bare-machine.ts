// A machine with no browser or sandbox, as a PATH that lacks them. Its apt, sudo and download server are fakes.
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import which from "which";
import { scratchDir } from "./folders.ts";
import { serveOnLoopback } from "./loopback.ts";

const FULL_PATH = process.env.PATH;
const PROGRAMS = ["npm", "git", "sh", "env"].map((name) => [name, which.sync(name)]);

export const script = (body) => `#!/bin/sh\nPATH='${FULL_PATH}'\n${body}\n`;

/** Playwright's download server. Its archive holds `program` where Chrome for Testing has the browser. */
export async function fakeDownloads(program) {
  const asked = [];
  const url = await serveOnLoopback((request) => {
    const { pathname } = new URL(request.url);
    const name = /^\/builds\/cft\/[\d.]+\/[\w-]+\/(chrome-headless-shell-[\w-]+)\.zip$/.exec(pathname)?.[1];
    if (!name) {
      return new Response("Not found", { status: 404 });
    }
    asked.push(pathname);
    const archive = zipSync({ [`${name}/chrome-headless-shell`]: Buffer.from(program) });
    return new Response(archive, { headers: { "content-length": String(archive.length) } });
  });
  return { url, asked };
}

/** `offers` has the programs that apt can install, as scripts by the package's name. */
export function bareMachine({ offers = {}, downloadsAt }) {
  const [bin, state] = [scratchDir(), scratchDir()];
  const add = (name, text) => writeFileSync(join(bin, name), text, { mode: 0o755 });
  for (const [name, path] of [...PROGRAMS, ["node", process.execPath]]) {
    symlinkSync(path, join(bin, name));
  }
  for (const [name, text] of Object.entries(offers)) {
    writeFileSync(join(state, name), text, { mode: 0o755 });
  }
  const log = join(state, "calls");
  add("sudo", `#!/bin/sh\necho sudo >> '${log}'\nexec "$@"\n`);
  add("apt-cache", script(`if [ -e "${state}/$2" ]; then echo "Package: $2"; fi`));
  add(
    "apt-get",
    script(`case "$*" in *update) echo update >> '${log}'; exit;; esac
while [ "$1" != --no-install-recommends ]; do shift; done; shift
echo "install $*" >> '${log}'
for name; do
  case $name in chromium) program=chromium;; bubblewrap) program=bwrap;; *) continue;; esac
  [ -e "${state}/$name" ] || { echo "E: Unable to locate package $name" >&2; exit 100; }
  echo "dlstatus:1:100.0000:Retrieving file 1 of 1"
  echo "pmstatus:$name:amd64:60.0000:Configuring $name (amd64)"
  cp "${state}/$name" "${bin}/$program"
done`),
  );
  return {
    bin,
    add,
    log,
    calls: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    env: {
      PATH: bin,
      PLAYWRIGHT_DOWNLOAD_HOST: downloadsAt,
      PLAYWRIGHT_CHROMIUM_DOWNLOAD_HOST: "",
      no_proxy: "127.0.0.1",
      npm_config_no_proxy: "127.0.0.1",
      STAGEWRIGHT_BROWSER: "",
      STAGEWRIGHT_INSTALL_MISSING: "",
    },
  };
}
