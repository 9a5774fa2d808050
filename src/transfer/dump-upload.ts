import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { type Cargo, MAX_CARGO_BYTES, OBJECTS, tooMuch } from "../backend/moving/cargo.ts";
import { invalidDump, readDumps } from "../backend/moving/read-dump.ts";
import { zipSource } from "./zip-source.ts";

const MAX_ENTRIES = 100_000;

async function unpacked(bytes: Buffer): Promise<Buffer> {
  if (bytes.toString("hex", 0, 2) !== "1f8b") {
    return bytes;
  }
  return promisify(gunzip)(bytes, { maxOutputLength: MAX_CARGO_BYTES }).catch((error) =>
    Promise.reject(
      error instanceof RangeError ? tooMuch() : invalidDump("The .gz file is damaged. Download it again."),
    ),
  );
}

/** A dump, plain or gzipped, or a zip that has it beside a folder for each bucket. */
export async function cargoIn(upload: Buffer): Promise<Cargo> {
  if (upload.toString("hex", 0, 4) !== "504b0304") {
    return { ...(await readDumps([await unpacked(upload)])), file: async () => undefined };
  }
  const source = await zipSource(upload, MAX_ENTRIES);
  const entries = source.entries.filter(({ path, isLink }) => !isLink && !path.startsWith("__MACOSX/"));
  const depthOf = ({ path }: { path: string }) => path.split("/").length;
  const scripts = entries.filter(({ path }) => /\.(sql|backup)$/i.test(path));
  // One that lies deeper is a customer's file.
  const dumps = scripts.filter((entry) => scripts.every((other) => depthOf(entry) <= depthOf(other)));
  if (
    [dumps, ...entries.map((entry) => [entry])].some(
      (some) => some.reduce((sum, { size }) => sum + size, 0) > MAX_CARGO_BYTES,
    )
  ) {
    throw tooMuch();
  }
  const dumped = await readDumps(await source.read(dumps));
  const byEnding = new Map(
    (dumped.tables.has(OBJECTS) ? entries : [])
      .toSorted((a, b) => depthOf(b) - depthOf(a))
      .flatMap((entry) =>
        entry.path
          .normalize()
          .split("/")
          .map((_, place, parts) => [parts.slice(place).join("/"), entry] as const),
      ),
  );
  return {
    ...dumped,
    async file({ bucket, name }) {
      const entry = byEnding.get(`${bucket}/${name}`.normalize());
      return entry && (await source.read([entry]))[0];
    },
  };
}
