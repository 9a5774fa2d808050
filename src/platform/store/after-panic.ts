import type { PGlite } from "@electric-sql/pglite";

/**
 * After Postgres has panicked, as it does on a full disk, PGlite answers every query with success and no
 * rows. This calls `refuse` in place of each such query. Gives the function that tells whether it has come to that.
 */
export function refuseAfterPanic(pglite: PGlite, refuse: () => never): () => boolean {
  let hasPanicked = false;
  const execute = pglite.execProtocolRawSync.bind(pglite);
  Object.assign(pglite.Module, {
    onAbort() {
      hasPanicked = true;
    },
  });
  pglite.execProtocolRawSync = (message) => {
    const reply = hasPanicked ? refuse() : execute(message);
    return hasPanicked ? refuse() : reply;
  };
  return () => hasPanicked;
}
