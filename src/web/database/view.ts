import type { DatabaseInfo, EnvironmentKind } from "../../api/client.ts";

export type ViewProps = { projectId: string; env: EnvironmentKind; database: DatabaseInfo };
export type SettingsProps = Omit<ViewProps, "database"> & Pick<DatabaseInfo, "mode">;

/** For what visitors change while the owner looks. */
export const REFRESH_MS = 4000;

/** JavaScript would round a long number, so the owner sees and edits what Postgres prints. */
export const AS_TEXT = { values: "text" } as const;

export function localTime(time: string | null | undefined): string {
  return time ? new Date(time).toLocaleString() : "never";
}

export function sizeInWords(bytes: number): string {
  if (bytes >= 2 ** 30) {
    return `${(bytes / 2 ** 30).toFixed(1)} GB`;
  }
  return bytes >= 2 ** 20 ? `${(bytes / 2 ** 20).toFixed(1)} MB` : `${Math.ceil(bytes / 1024)} kB`;
}
