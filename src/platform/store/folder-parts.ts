// A folder as a series of parts. Those of format 1 may also hold changes to what came before.
// A part is zstd, or in earlier releases gzip, of: one line of JSON, then the bytes of the ranges that it lists.
import { constants } from "node:fs";
import { mkdir, open, readdir, rm, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { gunzip, constants as zlib, zstdCompress, zstdDecompress } from "node:zlib";
import { z } from "zod";

const CHUNK_BYTES = 32 * 1024;
const READ_BYTES = 32 * CHUNK_BYTES;
const PART_BYTES = 4 * 2 ** 20;
const MAX_PART_BYTES = 128 * 2 ** 20;
const PACKING = {
  params: { [zlib.ZSTD_c_compressionLevel]: 1, [zlib.ZSTD_c_checksumFlag]: 1 },
  chunkSize: READ_BYTES,
};
const GZIP_MARK = 0x1f;
const ZEROS = Buffer.alloc(CHUNK_BYTES);

const path = z.string().refine((text) => text.split(/[/\\]/).every((name) => !/^\.{0,2}$/.test(name)));
const size = z.number().int().min(0);
const stepSchema = z.union([
  z.strictObject({ remove: path }),
  z.strictObject({ folder: path }),
  z.strictObject({ file: path, size, ranges: z.array(z.tuple([size, size])) }),
]);
const headerSchema = z.object({ format: z.literal(1), steps: z.array(stepSchema) });

type Step = z.infer<typeof stepSchema>;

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
    this.#chunks.push(chunk);
    this.#length += chunk.length;
  }

  finish(): Promise<Buffer> {
    const header = Buffer.from(`${JSON.stringify({ format: 1, steps: this.#steps })}\n`);
    const whole = Buffer.concat([header, ...this.#chunks]);
    [this.#steps, this.#chunks, this.#length] = [[], [], 0];
    return promisify(zstdCompress)(whole, PACKING);
  }
}

/** Nothing may write to the folder meanwhile. Runs of zeros, which fill most of a new log, are left out. */
export async function* partsOf(dir: string): AsyncGenerator<Buffer> {
  const writer = new PartWriter();
  for (const entry of await readdir(dir, { recursive: true, withFileTypes: true })) {
    const name = relative(dir, join(entry.parentPath, entry.name));
    if (entry.isDirectory()) {
      writer.add({ folder: name });
    } else if (entry.isFile()) {
      const { size } = await stat(join(dir, name));
      let offset = 0;
      writer.add({ file: name, size, ranges: [] });
      for await (const chunk of chunksOf(join(dir, name), size)) {
        if (!chunk.equals(ZEROS)) {
          writer.addChunk(name, size, offset, chunk);
        }
        offset += chunk.length;
        if (writer.isFull) {
          yield writer.finish();
        }
      }
    }
  }
  if (!writer.isEmpty) {
    yield writer.finish();
  }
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
  const unpack = part[0] === GZIP_MARK ? promisify(gunzip) : promisify(zstdDecompress);
  const bytes = await unpack(part, { maxOutputLength: MAX_PART_BYTES, chunkSize: READ_BYTES });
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
