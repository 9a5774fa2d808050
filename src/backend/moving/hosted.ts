// A hosted project as either end of a move: its rows by the Management API, and its files by its own Storage API.

import { z } from "zod";
import { RequestError } from "../../platform/errors.ts";
import type { RemoteProject } from "../hosted/remote-project.ts";
import type { Query } from "../sql/database.ts";
import { EXACT_TEXT } from "../sql/tables.ts";
import type { Cargo, FileName } from "./cargo.ts";
import type { Target } from "./load.ts";
import { readDatabase } from "./read-database.ts";

const FILE_MS = 5 * 60_000;
const metadataSchema = z
  .object({ mimetype: z.string().optional(), cacheControl: z.string().optional() })
  .catch({});

/** Supabase may give the session to another query afterwards. */
const leavingNoSetting = (sql: string) =>
  sql.replace(EXACT_TEXT, () => EXACT_TEXT.replaceAll("set ", "set local "));

/** The secret key is asked for at the first file, and kept nowhere. */
function storageOf(remote: RemoteProject) {
  let key: string | undefined;
  return async ({ bucket, name }: FileName, upload?: { body: Buffer; headers: Record<string, string> }) => {
    key ??= await remote.secretKey();
    const path = [bucket, ...name.split("/")].map(encodeURIComponent).join("/");
    const failed = (why: string) =>
      new RequestError(
        502,
        "supabase_failed",
        `A file of the bucket ${bucket} could not be ${upload ? "stored at" : "read from"} Supabase: ${why}. No row was moved. Try again.`,
      );
    const [response, bytes] = await fetch(`${remote.url}/storage/v1/object/${path}`, {
      method: upload ? "POST" : "GET",
      headers: { apikey: key, authorization: `Bearer ${key}`, ...upload?.headers },
      body: upload && new Uint8Array(upload.body),
      redirect: "error",
      signal: AbortSignal.timeout(FILE_MS),
    })
      .then(async (answer) => [answer, Buffer.from(await answer.arrayBuffer())] as const)
      .catch(() => Promise.reject(failed("no answer came")));
    if (response.ok) {
      return bytes;
    }
    // Storage sends most refusals as 400, with their real status in the body.
    const status =
      /"statusCode":\s*"(\d+)"/.exec(bytes.toString("utf8", 0, 1000))?.[1] ?? `${response.status}`;
    return status === "404" && !upload ? undefined : Promise.reject(failed(`it answered ${status}`));
  };
}

export async function hostedCargo(remote: RemoteProject): Promise<Cargo> {
  await remote.checkIsUp();
  const storage = storageOf(remote);
  const read = ((sql: string) => remote.read(leavingNoSetting(sql), z.unknown())) as Query;
  return { ...(await readDatabase(read)), file: (name) => storage(name) };
}

export function hostedTarget(remote: RemoteProject): Target {
  const storage = storageOf(remote);
  return {
    isHosted: true,
    query: ((sql: string) => remote.run(leavingNoSetting(sql))) as Query,
    async store(file, body, metadata) {
      const { mimetype = "application/octet-stream", cacheControl = "max-age=3600" } = metadataSchema.parse(
        JSON.parse(metadata ?? "{}"),
      );
      await storage(file, {
        body,
        headers: { "content-type": mimetype, "cache-control": cacheControl, "x-upsert": "true" },
      });
      return undefined;
    },
  };
}

export async function hasUsers(remote: RemoteProject): Promise<boolean> {
  const [row] = await remote.read(
    "select exists (select from auth.users) as found",
    z.object({ found: z.boolean() }),
  );
  return row?.found ?? false;
}
