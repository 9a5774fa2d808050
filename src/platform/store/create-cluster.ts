// Runs as a child process: initdb takes memory that the service would never get back.
import { PGlite } from "@electric-sql/pglite";

const database = await PGlite.create(process.argv[2]);
await database.close();
