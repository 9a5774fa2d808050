import type { Impact } from "../../api/client.ts";

const MAX_SHOWN = 8;

export function ImpactNotes({ impact: { rowsAffected, breaks } }: { impact: Impact }) {
  const places = breaks.slice(0, MAX_SHOWN).map(({ file, line }) => `${file}:${line}`);
  return (
    <>
      {rowsAffected !== null && (
        <p className={`notice ${rowsAffected > 0 ? "warn" : ""}`}>
          Rows affected: {rowsAffected.toLocaleString("en")}
        </p>
      )}
      {breaks.length > 0 && (
        <p className="notice warn">
          Code that must change with it: {places.join(", ")}
          {breaks.length > MAX_SHOWN && ` and ${breaks.length - MAX_SHOWN} more`}
        </p>
      )}
    </>
  );
}
