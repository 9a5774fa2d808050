import { statfs } from "node:fs/promises";
import { DISK_FULL, RequestError } from "./errors.ts";

/** Under this, the next upload or log segment won't fit. */
const LEAST_BYTES = 16 * 2 ** 20;
const TELL_EVERY_MS = 60_000;

let toldAt = 0;

/** Visitors may be the only ones who meet a full disk, and they can't free it. */
export function tellOfFullDisk(): void {
  if (Date.now() - toldAt > TELL_EVERY_MS) {
    toldAt = Date.now();
    console.error("The disk of the data folder is full, and writes are being refused. Free some space.");
  }
}

export async function checkDiskRoom(dir: string): Promise<void> {
  const { bavail, bsize } = await statfs(dir);
  if (bavail * bsize < LEAST_BYTES) {
    tellOfFullDisk();
    throw new RequestError(503, "disk_full", DISK_FULL);
  }
}
