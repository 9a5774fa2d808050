import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { posix } from "node:path";
import { Writable } from "node:stream";
import { buffer, json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { messageOf } from "../../platform/errors.ts";
import { parseRows } from "../../platform/store/table-rows.ts";
import { BACKUP_FORMAT, type Manifest, manifestSchema } from "./backup-format.ts";

const MANIFEST = "manifest.json";
const PACK_CHECKSUM_BYTES = 20;
const PROJECT_FILES = ["rows/projects.jsonl", "refs.json", "repository.pack"];

/** Reads one file of a backup the way that a restore would. */
async function readBack(spelled: string, bytes: AsyncIterable<Uint8Array>): Promise<unknown> {
  const path = posix.normalize(spelled);
  if (/^(projects\/[^/]+\/)?rows\//.test(path)) {
    await Array.fromAsync(parseRows(bytes), () => {});
    return undefined;
  }
  if (/^(manifest|webhooks|projects\/[^/]+\/refs)\.json$/.test(path)) {
    return json(bytes);
  }
  if (!/^projects\/[^/]+\/repository\.pack$/.test(path)) {
    return undefined;
  }
  const pack = await buffer(bytes);
  const checksum = createHash("sha1").update(pack.subarray(0, -PACK_CHECKSUM_BYTES)).digest();
  if (!checksum.equals(pack.subarray(-PACK_CHECKSUM_BYTES))) {
    throw new Error("its checksum is wrong");
  }
  return undefined;
}

/** Reads a whole backup without unpacking it, and throws at the first thing that could not be restored. */
export async function checkBackup(file: string): Promise<Manifest> {
  // tar stops short of gzip's checksum of the whole.
  const discard = new Writable({ write: (_chunk, _encoding, next) => next() });
  await pipeline(createReadStream(file), createGunzip(), discard);

  const { list } = await import("tar");
  const files = new Map<string, unknown>();
  await list({
    file,
    strict: true,
    filter: (_path, { type }) => type === "File",
    async onEntry({ path, body }) {
      const content = await readBack(path, body).catch((error) => {
        throw new Error(`${path}: ${messageOf(error)}`);
      });
      files.set(posix.normalize(path), content);
    },
  });
  const manifest = manifestSchema.parse(files.get(MANIFEST));
  const expected = manifest.projects.flatMap((id) => PROJECT_FILES.map((name) => `projects/${id}/${name}`));
  const missing = expected.find((path) => !files.has(path));
  if (missing && manifest.format <= BACKUP_FORMAT) {
    throw new Error(`${missing} is missing`);
  }
  return manifest;
}
