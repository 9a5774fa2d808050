// Runs as a child process: initdb takes memory that the service would never get back.
import { open, readdir } from "node:fs/promises";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import pLimit from "p-limit";

const dir = process.argv[2] as string;
const database = await PGlite.create(dir);
await database.close();

// Postgres later syncs only the files that it changes.
await pLimit(16).map(["", ...(await readdir(dir, { recursive: true }))], async (path) => {
  const file = await open(join(dir, path));
  await file.sync().finally(() => file.close());
});
