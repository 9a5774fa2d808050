import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { create, extract } from "tar";
import { expect, test } from "vitest";
import { parseRows } from "../../../src/platform/store/table-rows.ts";
import { checkBackup } from "../../../src/server/upkeep/check-backup.ts";
import { scratchDir } from "../../support/folders.ts";

const stored = fileURLToPath(new URL("format-1.backup.tar.gz", import.meta.url));
const [id] = (await checkBackup(stored)).projects;
const cutShort = (file) => writeFileSync(file, readFileSync(file).subarray(0, -10));

test.each([
  ["rows/runs.jsonl", cutShort],
  ["refs.json", cutShort],
  ["repository.pack", cutShort],
  ["repository.pack", rmSync],
])("a backup with a damaged %s doesn't read back (%#)", async (name, damage) => {
  const cwd = scratchDir();
  await extract({ file: stored, cwd });
  damage(join(cwd, "projects", id, name));
  const file = join(scratchDir(), "damaged.tar.gz");
  await create({ file, cwd, gzip: true }, readdirSync(cwd));
  await expect(checkBackup(file)).rejects.toThrow(name);
});

test("rows end at line feeds only, wherever the bytes are cut", async () => {
  const rows = [{ text: "é \u2028 \u2029 \u0085 \r \n 😀" }, { text: null }];
  const bytes = Buffer.from(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  for (let cut = 0; cut <= bytes.length; cut += 1) {
    expect(await Array.fromAsync(parseRows([bytes.subarray(0, cut), bytes.subarray(cut)]))).toEqual(rows);
  }
});
