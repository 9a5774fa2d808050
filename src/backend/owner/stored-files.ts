import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import type { Databases } from "../databases.ts";

/** Reads or deletes a file through the Storage API, which keeps its row and its bytes together. */
export async function askStorage(
  databases: Pick<Databases, "backendOf" | "embedded">,
  project: Project,
  method: "GET" | "DELETE",
  { bucket, name }: { bucket: string; name: string },
): Promise<Uint8Array> {
  if ((await databases.backendOf(project)).hosted) {
    throw new RequestError(
      409,
      "not_embedded",
      "This app's files are at Supabase. Open them in its dashboard.",
    );
  }
  const { secretKey } = databases.embedded.keysOf(project.id);
  const names = method === "GET" ? [bucket, ...name.split("/")] : [bucket];
  const notFound = new RequestError(404, "file_not_found", `The bucket "${bucket}" has no file "${name}".`);
  if (names.includes("..")) {
    throw notFound;
  }
  const { status, body } = await databases.embedded.serve(project, {
    method,
    url: `http://localhost/storage/v1/object/${names.map(encodeURIComponent).join("/")}`,
    headers: Object.entries({
      apikey: secretKey,
      authorization: `Bearer ${secretKey}`,
      "content-type": "application/json",
    }),
    body: method === "DELETE" ? Buffer.from(JSON.stringify({ prefixes: [name] })) : undefined,
  });
  if (status >= 500) {
    throw new RequestError(
      503,
      "backend_failed",
      "The embedded backend failed to reach the file. Try again.",
    );
  }
  return status < 400 ? body : Promise.reject(notFound);
}
