// Who uses the preview. The studio keeps each one's sign-in, and hands it to every version of the app.
import type { Step } from "../../api/journeys.ts";
import { api, useAction } from "../api.ts";
import { readStored, store, useStored } from "../ui/stored.ts";
import type { StoredItems } from "./preview-messages.ts";

const PEOPLE = { you: "You", visitor: "A visitor", Ann: "Ann (test)", Ben: "Ben (test)" };
const ROLE = "role:";
export type Person = keyof typeof PEOPLE | `role:${string}`;

const roleOf = (person: Person) => (person.startsWith(ROLE) ? person.slice(ROLE.length) : undefined);

// An app must not fill the storage that also holds the user's unsaved code.
const MAX_KEPT_LENGTH = 200_000;
/** The preview puts its own host's name in place of the @. */
const SESSION_KEY = "sb-@-auth-token";

export function usePeople(projectId: string, onSwitch: () => void, roles: string[] = []) {
  const [person = "you", setPerson] = useStored<Person>(`preview:${projectId}`);
  const keyOf = (who: Person) => `preview:${projectId}:${who}`;

  const switchTo = useAction(async (next: Person) => {
    const before = readStored<StoredItems>(keyOf(next));
    try {
      store(keyOf(next), next === "visitor" ? {} : { ...before });
      if (next !== "visitor" && next !== "you") {
        const [editor, role] = [api.editor(projectId), roleOf(next)];
        const { session } = await (role ? editor.roleSession(role) : editor.testSession(next));
        store(keyOf(next), { ...before, [SESSION_KEY]: JSON.stringify(session) });
      }
    } finally {
      // Where no account could be made, this is still a browser of that person's own to sign in to.
      setPerson(next);
      onSwitch();
    }
  });

  // The one in use stays on offer while the list loads, and after the app has lost that role.
  const offered = new Set([...roles, roleOf(person) ?? []].flat());
  return {
    choices: [...Object.entries(PEOPLE), ...[...offered].map((role) => [ROLE + role, `${role} (role)`])],
    /** The step that brings this person into a journey. */
    arrival(): Step {
      const role = roleOf(person);
      if (role) {
        return { as: `the ${role}`.slice(0, 40), role };
      }
      const isSignedIn = readStored<StoredItems>(keyOf(person))?.[SESSION_KEY] !== undefined;
      return { as: isSignedIn && person !== "visitor" ? person : "visitor" };
    },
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
