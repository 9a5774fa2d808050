import { messageOf } from "../../platform/errors.ts";
import { readFact, writeFact } from "../../platform/store/facts.ts";
import { gitIn, MAIN, type Repository } from "../../projects/repository.ts";
import type { Installation } from "./backup-format.ts";

async function moveIn(repository: Repository): Promise<void> {
  // A project that has a main can have nothing under it.
  const refs = (await repository.head()) ? {} : await repository.refs();
  for (const [ref, id] of Object.entries(refs).filter(([name]) => name.startsWith(`${MAIN}/`))) {
    const name = `${MAIN}-${ref.slice(MAIN.length + 1).replaceAll("/", "-")}`;
    const isTaken = Object.keys(await repository.refs()).some((other) => `${other}/`.startsWith(`${name}/`));
    const input = `create ${isTaken ? `${name}-${id.slice(0, 7)}` : name}\0${id}\0delete ${ref}\0${id}\0`;
    await repository.clearStaleLocks();
    await repository.change((dir) => gitIn(dir, ["update-ref", "--stdin", "-z"], { input }));
  }
}

/**
 * A migration of stored repositories, done once. d53d397 took a push to `main/x`, which leaves main no place.
 * That branch becomes `main-x`. A repository that can't be read holds up no start, and is tried at the next.
 */
export async function moveBranchesFromUnderMain({
  store: { database },
  projects,
}: Pick<Installation, "store" | "projects">): Promise<void> {
  if (await readFact(database, "branches under main moved")) {
    return;
  }
  let isWhole = true;
  for (const { id } of await database.selectFrom("projects").select("id").execute()) {
    await moveIn(projects.repository(id)).catch((error) => {
      isWhole = false;
      console.error(`The branches of project ${id} could not be checked: ${messageOf(error)}`);
    });
  }
  if (isWhole) {
    await writeFact(database, "branches under main moved", new Date().toISOString());
  }
}
