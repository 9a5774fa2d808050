import type { DatabaseInfo, Opening } from "../../api/client.ts";

const WHO_MAY: Record<Opening, string> = {
  public_read: "Anyone can read",
  public_insert: "Anyone can add to",
  shared_read: "Anyone who signs in can read",
  shared_write: "Anyone who signs in can change",
  self_set: "Each user chooses their own",
};

function objectInWords(object: string): string {
  return object.replace(/^public\./, "").replace(/^storage:/, "the files in ");
}

export function openingsInWords(openings: DatabaseInfo["openings"]): string[] {
  return Object.entries(openings).flatMap(([object, open]) =>
    open.map((opening) => `${WHO_MAY[opening]} ${objectInWords(object)}.`),
  );
}
