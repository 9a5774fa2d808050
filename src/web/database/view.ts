import type { DatabaseInfo } from "../../api/client.ts";

export type ViewProps = { projectId: string; database: DatabaseInfo };

/** For what visitors change while the owner looks. */
export const REFRESH_MS = 4000;

export function localTime(time: string | null | undefined): string {
  return time ? new Date(time).toLocaleString() : "never";
}

export function sizeInWords(bytes: number): string {
  return bytes >= 2 ** 20 ? `${(bytes / 2 ** 20).toFixed(1)} MB` : `${Math.ceil(bytes / 1024)} kB`;
}
