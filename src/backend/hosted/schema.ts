import { z } from "zod";
import type { SqlFile } from "../../rls/index.ts";
import { DESCRIBE, schemaSql } from "../sql/describe.ts";
import type { RemoteProject } from "./remote-project.ts";

export async function hostedSchema(remote: RemoteProject): Promise<SqlFile> {
  await remote.checkIsUp();
  const rows = await remote.read(DESCRIBE, z.object({ step: z.coerce.number(), statement: z.string() }));
  return { name: "the hosted database", sql: schemaSql(rows) };
}
