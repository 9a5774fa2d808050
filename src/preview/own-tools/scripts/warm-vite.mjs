// Runs the app's own Vite for one job after another: a line of JSON in, a marked line of JSON out.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { createInterface } from "node:readline";
import { NeedsRollup, packagesApart } from "./packages-apart.mjs";

const MARK = "\u001e";
const OUT_DIR = resolve(".stagewright/out");

const hashOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
/** By path, the hashes of the app's files and of the last build's. The service has those already. */
const inputs = new Map();
let outputs = new Map();

function applyChanges(changes) {
  // Deletions first: a folder may have taken a file's place.
  for (const [path, data] of changes.toSorted(([, a], [, b]) => Number(a !== null) - Number(b !== null))) {
    rmSync(path, { force: true, recursive: true });
    inputs.delete(path);
    if (data !== null) {
      const bytes = Buffer.from(data, "base64");
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, bytes);
      inputs.set(path, hashOf(bytes));
    }
  }
}

/** A preview refuses service workers, and its unminified files would be too large for one's cache. */
const noServiceWorker = {
  name: "stagewright:no-service-worker",
  configResolved({ plugins }) {
    delete plugins.find(({ name }) => name === "vite-plugin-pwa:build")?.closeBundle;
  },
};

function settings(isFinal, plugins = []) {
  const build = {
    outDir: OUT_DIR,
    emptyOutDir: true,
    reportCompressedSize: false,
    sourcemap: "hidden",
    rollupOptions: { output: { sourcemapExcludeSources: true } },
  };
  const forPreview = { plugins: [...plugins, noServiceWorker], build: { ...build, minify: false } };
  return { base: "/", logLevel: "silent", build, ...(!isFinal && forPreview) };
}

async function build(isFinal) {
  const vite = await import("vite");
  // Rolldown is fast enough with the packages in.
  if (isFinal || vite.rolldownVersion) {
    return vite.build(settings(isFinal));
  }
  return vite
    .build(settings(false, [packagesApart()]))
    .catch((error) => (error instanceof NeedsRollup ? vite.build(settings(false)) : Promise.reject(error)));
}

function readOutputs() {
  const known = new Map([...inputs].map(([path, hash]) => [hash, { input: path }]));
  const before = outputs;
  const entries = existsSync(OUT_DIR) ? readdirSync(OUT_DIR, { recursive: true, withFileTypes: true }) : [];
  outputs = new Map();
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => {
      const bytes = readFileSync(join(entry.parentPath, entry.name));
      const [path, hash] = [relative(OUT_DIR, join(entry.parentPath, entry.name)), hashOf(bytes)];
      outputs.set(path, hash);
      return {
        path,
        hash,
        ...(known.get(hash) ?? (before.get(path) === hash ? {} : { data: bytes.toString("base64") })),
      };
    });
}

function describe(error) {
  const { message = String(error), loc, id, file, line } = error ?? {};
  return { message: String(message).slice(0, 4000), file: loc?.file ?? id ?? file, line: loc?.line ?? line };
}

let usedEnv = {};
async function run({ changes, env, isFinal }) {
  applyChanges(changes);
  for (const name of Object.keys(usedEnv)) {
    delete process.env[name];
  }
  Object.assign(process.env, env);
  usedEnv = env;
  await build(isFinal);
  return { files: readOutputs() };
}

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await run(JSON.parse(line)).catch((error) => ({
    errors: (error?.errors?.[0]?.message ? error.errors : [error]).slice(0, 20).map(describe),
  }));
  process.stdout.write(`\n${MARK}${JSON.stringify(answer)}\n`);
}
process.exit();
