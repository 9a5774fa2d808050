// Who uses the preview. The studio keeps each one's sign-in, and hands it to every version of the app.
import { api, useAction } from "../api.ts";
import { readStored, store, useStored } from "../ui/stored.ts";
import type { StoredItems } from "./preview-messages.ts";

export const PEOPLE = { you: "You", visitor: "A visitor", Ann: "Ann (test)", Ben: "Ben (test)" };
export type Person = keyof typeof PEOPLE;

// An app must not fill the storage that also holds the user's unsaved code.
const MAX_KEPT_LENGTH = 200_000;
/** The preview puts its own host's name in place of the @. */
const SESSION_KEY = "sb-@-auth-token";

export function usePeople(projectId: string, onSwitch: () => void) {
  const [person = "you", setPerson] = useStored<Person>(`preview:${projectId}`);
  const keyOf = (who: Person) => `preview:${projectId}:${who}`;

  const switchTo = useAction(async (next: Person) => {
    const before = readStored<StoredItems>(keyOf(next));
    try {
      store(keyOf(next), next === "visitor" ? {} : { ...before });
      if (next !== "visitor" && next !== "you") {
        const { session } = await api.editor(projectId).testSession(next);
        store(keyOf(next), { ...before, [SESSION_KEY]: JSON.stringify(session) });
      }
    } finally {
      // Where no account could be made, this is still a browser of that person's own to sign in to.
      setPerson(next);
      onSwitch();
    }
  });

  return {
    person,
    switchTo,
    /** The frame's name, which is how the app gets its items before it starts. */
    frameName: () =>
      `stagewright:${person === "you" ? "" : "apart:"}${JSON.stringify(readStored(keyOf(person)) ?? null)}`,
    keep(items: StoredItems) {
      const sessions = Object.fromEntries(Object.entries(items).filter(([key]) => key.startsWith("sb-")));
      const fitting = [items, sessions].find((kept) => JSON.stringify(kept).length <= MAX_KEPT_LENGTH);
      store(keyOf(person), fitting ?? {});
    },
  };
}
