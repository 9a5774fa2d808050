import { isUtf8 } from "node:buffer";
import { buffer } from "node:stream/consumers";
import yauzl from "yauzl";
import { messageOf, RequestError } from "../platform/errors.ts";
import type { Source, SourceEntry } from "./source.ts";

const FILE_TYPE_BITS = 0o170000;
const SYMBOLIC_LINK = 0o120000;

type ZipEntry = SourceEntry & { stored: yauzl.Entry };

function nameOf({ generalPurposeBitFlag, fileNameRaw, extraFields }: yauzl.Entry): string {
  // macOS writes UTF-8 names without saying so, and Windows PowerShell writes backslashes.
  return isUtf8(fileNameRaw)
    ? fileNameRaw.toString().replaceAll("\\", "/")
    : yauzl.getFileNameLowLevel(generalPurposeBitFlag, fileNameRaw, extraFields, false);
}

export const TITLE_MARK = "Stagewright: ";

function titleIn(comment: string | Buffer): string | undefined {
  const text = comment.toString();
  const title = text.startsWith(TITLE_MARK) ? text.slice(TITLE_MARK.length) : "";
  return (
    title
      .replace(/\p{Cc}/gu, " ")
      .slice(0, 200)
      .toWellFormed()
      .trim() || undefined
  );
}

async function explainingFailure<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    const message = `This zip can't be read (${messageOf(error)}). Zip the project's folder again, without a password.`;
    throw error instanceof RequestError ? error : new RequestError(400, "invalid_zip", message);
  }
}

/** The reader stops an entry that inflates past its declared size, so declared sizes can be trusted. */
export function zipSource(archive: Buffer, maxEntries: number): Promise<Source<ZipEntry>> {
  return explainingFailure(async () => {
    const zip = await yauzl.fromBufferPromise(archive, { decodeStrings: false, validateEntrySizes: true });
    if (zip.entryCount > maxEntries) {
      throw new RequestError(
        413,
        "too_large",
        `The zip has over ${maxEntries} entries. Leave node_modules out.`,
      );
    }
    const entries: ZipEntry[] = [];
    for await (const stored of zip.eachEntry()) {
      const path = nameOf(stored);
      if (path !== "/" && yauzl.validateFileName(path)) {
        const message = `The entry ${JSON.stringify(path)} points outside the zip's folder. Zip the project's folder again.`;
        throw new RequestError(400, "unsafe_zip", message);
      }
      if (!path.endsWith("/")) {
        const isLink = ((stored.externalFileAttributes >>> 16) & FILE_TYPE_BITS) === SYMBOLIC_LINK;
        entries.push({ path: path.replace(/^(\.\/)+/, ""), size: stored.uncompressedSize, isLink, stored });
      }
    }
    const read = (wanted: ZipEntry[]) =>
      explainingFailure(async () => {
        const contents: Buffer[] = [];
        for (const { stored } of wanted) {
          contents.push(await buffer(await zip.openReadStreamPromise(stored)));
        }
        return contents;
      });
    return { entries, read, title: titleIn(zip.comment) };
  });
}
