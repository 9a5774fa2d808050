import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { done, turnOf, use, writes } from "../../support/fake-anthropic.ts";
import { repoRoot, scratchDir } from "../../support/folders.ts";
import { cloneOf, git } from "../../support/git.ts";
import { smallApp } from "../../support/mcp-agent.ts";
import { isRunning } from "../../support/processes.ts";
import { NOTES, visitorOf } from "../../support/supabase-client.ts";

export const seed = Number(process.env.FAULT_SEED ?? 8);
export const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 2);

/** `count` numbers under `limit`, the same for the same seed. */
export const below = (limit, count) =>
  Array.from(
    { length: count },
    (_, index) => hash("sha256", `${seed} ${limit} ${index}`, "buffer").readUInt32BE() % limit,
  );

/** A fault that a test sets for a process of its own. Start that with `env` and `node`. */
export function trap() {
  const file = join(scratchDir(), "fault");
  return {
    env: { FAULT_FILE: file },
    node: [process.execPath, "--import", join(repoRoot, "test/server/faults/fault-points.ts")],
    arm(fault) {
      writeFileSync(`${file}.new`, JSON.stringify(fault));
      renameSync(`${file}.new`, file);
    },
    sprung: () => vi.waitUntil(() => !existsSync(file), { timeout: 100_000 }),
    /** The processes that it had when it stopped. */
    family: () => JSON.parse(readFileSync(`${file}.family`, "utf8")),
  };
}

/** Scripts a run by its turns, so that the model needs no memory. `onTurn` hears of each before its reply. */
export function scriptRun(model, text, { table = undefined, onTurn = async (_turn) => {} } = {}) {
  const turns = [
    [use("Write", { file_path: "src/first-turn.ts", content: `export const text = "${text}";\n` })],
    table
      ? [use("db_migrate", { name: table, sql: NOTES.replaceAll("notes", table) })]
      : [use("Glob", { pattern: "*" })],
    writes(smallApp(text)),
    [done(text)],
  ];
  model.respondWith(async (request) => {
    await onTurn(turnOf(request));
    return turns[Math.min(turnOf(request), turns.length - 1)];
  });
}

export function expectNoProcessLeft(family) {
  return vi.waitFor(() => expect(family.filter(isRunning)).toEqual([]), { timeout: 30_000 });
}

/** What must hold after any fault. `commits` were acknowledged, oldest first, and `tables` were migrated. */
export async function expectSound(service, projectId, { commits, tables = [] }) {
  const runs = await service.api.runs(projectId);
  expect(runs.filter(({ endedAt }) => !endedAt)).toEqual([]);

  const { dir } = await cloneOf(service, projectId);
  expect((await git(dir, "rev-list", "--reverse", "HEAD")).split("\n")).toEqual(commits);
  await git(dir, "fsck", "--strict");
  await git(join(service.dataDir, "repositories", `${projectId}.git`), "fsck", "--strict");

  const { migrations } = await service.api.database(projectId);
  expect(migrations.map(({ name }) => name)).toEqual(tables);
  const visitor = visitorOf(await service.api.supabase(projectId));
  for (const table of tables) {
    // Refused, and so there. A file that the database had under another version would fail to apply again.
    expect((await visitor.from(table).select()).error).toMatchObject({ code: "42501" });
    expect(await service.text(projectId, "src/lib/database.types.ts")).toContain(table);
  }

  const stages = join(service.dataDir, "stages");
  await vi.waitFor(() => expect(existsSync(stages) ? readdirSync(stages) : []).toEqual([]), {
    timeout: 30_000,
  });
}
