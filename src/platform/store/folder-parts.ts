// A folder as a series of parts, each holding what changed since the one before.
// A part is gzip of: one line of JSON, then the bytes of the ranges that it lists.
import { hash } from "node:crypto";
import { constants } from "node:fs";
import { mkdir, open, readdir, rm, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { z } from "zod";

const CHUNK_BYTES = 32 * 1024;
const READ_BYTES = 32 * CHUNK_BYTES;
const PART_BYTES = 16 * 2 ** 20;

const path = z.string().refine((text) => text.split(/[/\\]/).every((name) => !/^\.{0,2}$/.test(name)));
const size = z.number().int().min(0);
const stepSchema = z.union([
  z.strictObject({ remove: path }),
  z.strictObject({ folder: path }),
  z.strictObject({ file: path, size, ranges: z.array(z.tuple([size, size])) }),
]);
const headerSchema = z.object({ format: z.literal(1), steps: z.array(stepSchema) });

type Step = z.infer<typeof stepSchema>;
type KnownFile = { stamp: string | undefined; size: number; chunks: string[] };

/** What a folder held when it was last read. `null` is a subfolder. */
export type FolderState = Map<string, KnownFile | null>;

/** Changes whenever the file does. Nothing for a file so fresh that a write could still leave its time as it is. */
async function stampOf(file: string): Promise<{ stamp: string | undefined; size: number }> {
  const { mtimeMs, size, ino } = await stat(file);
  const tickMs = mtimeMs % 1000 === 0 ? 2000 : 30;
  return { stamp: Date.now() - mtimeMs > tickMs ? `${ino} ${size} ${mtimeMs}` : undefined, size };
}

async function* chunksOf(file: string, size: number): AsyncGenerator<Buffer> {
  const handle = await open(file);
  try {
    for (let position = 0; position < size; position += READ_BYTES) {
      const { buffer, bytesRead } = await handle.read(Buffer.alloc(Math.min(READ_BYTES, size - position)), {
        position,
      });
      for (let at = 0; at < bytesRead; at += CHUNK_BYTES) {
        yield buffer.subarray(at, Math.min(at + CHUNK_BYTES, bytesRead));
      }
    }
  } finally {
    await handle.close();
  }
}

class PartWriter {
  #steps: Step[] = [];
  #chunks: Buffer[] = [];
  #length = 0;

  get isEmpty(): boolean {
    return this.#steps.length === 0;
  }

  get isFull(): boolean {
    return this.#length >= PART_BYTES;
  }

  add(step: Step): void {
    this.#steps.push(step);
  }

  addChunk(file: string, size: number, offset: number, chunk: Buffer): void {
    const last = this.#steps.at(-1);
    if (last && "file" in last && last.file === file) {
      last.ranges.push([offset, chunk.length]);
    } else {
      this.add({ file, size, ranges: [[offset, chunk.length]] });
    }
    this.#chunks.push(Buffer.from(chunk));
    this.#length += chunk.length;
  }

  finish(): Promise<Buffer> {
    const header = Buffer.from(`${JSON.stringify({ format: 1, steps: this.#steps })}\n`);
    const whole = Buffer.concat([header, ...this.#chunks]);
    [this.#steps, this.#chunks, this.#length] = [[], [], 0];
    return promisify(gzip)(whole, { level: 1 });
  }
}

async function listFolder(dir: string): Promise<Map<string, "file" | "folder">> {
  const entries = await readdir(dir, { recursive: true, withFileTypes: true });
  return new Map(
    entries
      .filter((entry) => entry.isFile() || entry.isDirectory())
      .map((entry) => [
        relative(dir, join(entry.parentPath, entry.name)),
        entry.isFile() ? "file" : "folder",
      ]),
  );
}

/** Reads the folder into `state`, and reports each difference from what `state` held. */
async function* differences(dir: string, state: FolderState) {
  const listed = await listFolder(dir);
  for (const [name, known] of state) {
    if (listed.get(name) !== (known ? "file" : "folder")) {
      state.delete(name);
      yield { step: { remove: name } };
    }
  }
  const stamps = await Promise.all(
    [...listed].map(([name, kind]) => kind === "file" && stampOf(join(dir, name))),
  );
  for (const [index, name] of [...listed.keys()].entries()) {
    const [known, now] = [state.get(name), stamps[index]];
    if (!now && known === undefined) {
      state.set(name, null);
      yield { step: { folder: name } };
    }
    if (!now || (now.stamp && now.stamp === known?.stamp)) {
      continue;
    }
    if (known?.size !== now.size) {
      yield { step: { file: name, size: now.size, ranges: [] } };
    }
    const chunks: string[] = [];
    for await (const bytes of chunksOf(join(dir, name), now.size)) {
      const digest = hash("sha256", bytes, "base64");
      if (digest !== known?.chunks[chunks.length]) {
        yield { chunk: [name, now.size, chunks.length * CHUNK_BYTES, bytes] as const };
      }
      chunks.push(digest);
    }
    state.set(name, { ...now, chunks });
  }
}

/** The parts that lead from `state` to the folder as it is. It updates `state`. Nothing may write meanwhile. */
export async function* partsOf(dir: string, state: FolderState = new Map()): AsyncGenerator<Buffer> {
  const writer = new PartWriter();
  for await (const { step, chunk } of differences(dir, state)) {
    if (step) {
      writer.add(step);
    } else {
      writer.addChunk(...chunk);
    }
    if (writer.isFull) {
      yield writer.finish();
    }
  }
  if (!writer.isEmpty) {
    yield writer.finish();
  }
}

export async function stateOf(dir: string): Promise<FolderState> {
  const state: FolderState = new Map();
  for await (const _ of differences(dir, state)) {
    // Reading them is what fills the state.
  }
  return state;
}

/** Whether any file directly in a subfolder may differ from `state`. */
export async function mayHaveChanged(dir: string, subfolder: string, state: FolderState): Promise<boolean> {
  const entries = await readdir(join(dir, subfolder), { withFileTypes: true });
  for (const { name } of entries.filter((entry) => entry.isFile())) {
    const { stamp } = await stampOf(join(dir, subfolder, name));
    if (!stamp || stamp !== state.get(join(subfolder, name))?.stamp) {
      return true;
    }
  }
  return false;
}

/** Gives how many of the bytes it used. */
async function writeRanges(
  file: string,
  { size, ranges }: Extract<Step, { file: string }>,
  bytes: Buffer,
): Promise<number> {
  const handle = await open(file, constants.O_WRONLY | constants.O_CREAT, 0o600);
  let used = 0;
  try {
    await handle.truncate(size);
    for (const [offset, length] of ranges) {
      const { bytesWritten } = await handle.write(bytes, used, length, offset);
      if (bytesWritten < length) {
        throw new Error(`${file} could not be written whole. Free some disk space.`);
      }
      used += length;
    }
  } finally {
    await handle.close();
  }
  return used;
}

export async function applyPart(dir: string, part: Buffer): Promise<void> {
  const bytes = await promisify(gunzip)(part, { maxOutputLength: 8 * PART_BYTES });
  let at = bytes.indexOf("\n") + 1;
  await mkdir(dir, { recursive: true, mode: 0o700 });
  for (const step of headerSchema.parse(JSON.parse(bytes.toString("utf8", 0, at))).steps) {
    if ("remove" in step) {
      await rm(join(dir, step.remove), { recursive: true, force: true });
    } else if ("folder" in step) {
      await mkdir(join(dir, step.folder), { recursive: true, mode: 0o700 });
    } else {
      at += await writeRanges(join(dir, step.file), step, bytes.subarray(at));
    }
  }
}
