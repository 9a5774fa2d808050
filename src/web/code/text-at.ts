import { api, hasCode } from "../api.ts";

function decode(bytes: Uint8Array): string | null {
  try {
    // The byte order mark stays in the text, so that a save keeps it.
    return bytes.includes(0)
      ? null
      : new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return null;
  }
}

/** A file that isn't there is empty. One that isn't text gives null. */
export function textAt(projectId: string, path: string, commit: string): Promise<string | null> {
  return api
    .file(projectId, path, commit)
    .then(decode, (error) => (hasCode(error, "file_not_found") ? "" : Promise.reject(error)));
}
