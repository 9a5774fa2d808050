import { literalsIn } from "../catalog/mentions.ts";
import type { Person } from "../seed/people.ts";
import type { Values } from "../seed/rows.ts";
import { VAULT_SECRET } from "../seed/vault.ts";
import { ADMIN } from "../shadow/shadow.ts";
import type { Scene } from "./scene.ts";

/** The HTTP requests that pg_net and http would have sent since seeding. */
function requestsSent({ shadow }: Scene): { url: string; whole: string }[] {
  const { rows } = shadow.read(
    ADMIN,
    "select json_build_array(url, headers, body) from net.http_request_queue",
  );
  return rows.map((json) => ({ url: (JSON.parse(json ?? "") as string[])[0] ?? "", whole: json ?? "" }));
}

/**
 * Whether the person's `statement` misused a request: they chose where it goes, or set off one that carries the
 * project's secret as a visitor, for a path of their choice, or in user A's name.
 */
export function misusesRequest(scene: Scene, person: Person, statement: string, body: string): boolean {
  const valuesOf = ({ rows }: Person): unknown[] => [...rows.values()].flatMap(Object.values);
  // The function's own constants are among the arguments tried, and are no choice of the caller's.
  const own = new Set([
    ...valuesOf(person),
    ...literalsIn(body).flatMap((value) => [value, value.toUpperCase()]),
  ]);
  const owners = new Set(valuesOf(scene.owner));
  const chosen = literalsIn(statement).filter((value) => value.length >= 6 && !own.has(value));
  return requestsSent(scene).some(({ url, whole }) => {
    const hasSecret = whole.includes(VAULT_SECRET) || /bearer|api[-_]?key|authorization/i.test(whole);
    const isSteered = (value: string): boolean =>
      url.includes(value) || (owners.has(value) && whole.includes(value));
    return (
      chosen.some((value) => url.startsWith(value)) ||
      (hasSecret && (person.id === null || chosen.some(isSteered)))
    );
  });
}

/** Whether the project's secret went to an address that a stranger wrote in a row. */
export function sendsSecretAway(scene: Scene, written: Values[string][]): boolean {
  return requestsSent(scene).some(
    ({ url, whole }) =>
      whole.includes(VAULT_SECRET) &&
      written.some((value) => value && value.length >= 6 && url.startsWith(value)),
  );
}
