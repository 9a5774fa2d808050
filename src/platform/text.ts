import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A file as an editor or a spreadsheet saved it. A byte order mark decides, and what isn't UTF-8 is Windows-1252. */
export function textOf(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, unmarkedEncoding(bytes));
}

/** UTF-16 shows by the zero half of its first character. */
function unmarkedEncoding(bytes: Uint8Array): string {
  if (bytes.length > 1 && (bytes[0] === 0) !== (bytes[1] === 0)) {
    return bytes[0] === 0 ? "utf-16be" : "utf-16le";
  }
  return isUtf8(bytes) ? "utf-8" : "windows-1252";
}
