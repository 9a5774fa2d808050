import type { EnvironmentKind } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import { asService, type OwnParts } from "./own-request.ts";

/** Reads or deletes a file through the Storage API, which keeps its row and its bytes together. */
export async function askStorage(
  parts: OwnParts,
  project: Project,
  method: "GET" | "DELETE",
  { bucket, name, env }: { bucket: string; name: string; env: EnvironmentKind },
): Promise<Uint8Array> {
  const { ask } = await asService(
    parts,
    project,
    env,
    "This app's files are at Supabase. Open them in its dashboard.",
  );
  const { status, body } = await (method === "GET"
    ? ask(method, "storage", `object/authenticated/${encodeURIComponent(bucket)}/${encodeURIComponent(name)}`)
    : ask(method, "storage", `object/${encodeURIComponent(bucket)}`, { prefixes: [name] }));
  if (status >= 500) {
    throw new RequestError(
      503,
      "backend_failed",
      "The embedded backend failed to reach the file. Try again.",
    );
  }
  if (status >= 400) {
    throw new RequestError(404, "file_not_found", `The bucket "${bucket}" has no file "${name}".`);
  }
  return Buffer.from(body ?? "");
}
