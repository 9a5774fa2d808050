import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { type Caller, type Probe, send, textOf } from "./calls.ts";
import type { Victim } from "./victim.ts";

const EXPOSED =
  "select relname from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'p', 'v', 'm')";

/** What the caller may read anyway, through the policies, is no leak. */
export async function privateMarks(
  scratch: ScratchBackend,
  caller: Caller,
  { marks }: Victim,
): Promise<Victim["marks"]> {
  let readable = "";
  for (const { relname } of await scratch.query(EXPOSED)) {
    const path = `/rest/v1/${encodeURIComponent(String(relname))}`;
    readable += await textOf(await send(scratch, caller, { method: "GET", path }));
  }
  return new Map([...marks].filter(([mark]) => !readable.includes(mark)));
}

/** The column of a value in the answer which the caller neither sent nor may read. */
export function leakIn(answer: string, { path, body }: Probe, marks: Victim["marks"]): string | undefined {
  const sent = decodeURIComponent(path) + JSON.stringify(body);
  return [...marks].find(([mark]) => answer.includes(mark) && !sent.includes(mark))?.[1];
}
