import { literalsIn } from "../catalog/mentions.ts";
import { SECRET } from "../names.ts";
import { ADMIN, type Shadow } from "../shadow/shadow.ts";
import { literal } from "../sql/quote.ts";
import type { Model } from "./model.ts";
import type { Person } from "./people.ts";

/** Every seeded secret starts with this. */
export const VAULT_SECRET = "vaultsecret";

/** Puts a secret in Vault under each name that the SQL may ask for, and under the ids that the owner's rows keep. */
export function seedVault(shadow: Shadow, model: Model, owner: Person): void {
  const { routines, relations } = model.catalog;
  const readers = [
    ...routines.map(({ body }) => body),
    ...relations.map((each) => (each.platform ? "" : each.definition)),
  ].filter((text) => /\bvault"?\.|decrypted_secret/i.test(text));
  if (readers.length === 0) {
    return;
  }
  const words = literalsIn(readers.join("\n"))
    .filter((word) => /^[\w:. -]+$/.test(word))
    .slice(0, 60);
  const names = new Set(["secret", `${owner.id}`, ...words.flatMap((word) => [word, word + owner.id])]);
  const ids = [...owner.rows].flatMap(([table, values]) =>
    table.columns
      .filter(({ name, type }) => type === "uuid" && SECRET.test(name) && values[name])
      .map(({ name }) => values[name] ?? null),
  );
  const rows = [
    ...[...names].map((name) => `(default, ${literal(name)}`),
    ...ids.map((id) => `(${literal(id)}, null`),
  ].map((start, place) => `${start}, '${VAULT_SECRET}${place}')`);
  shadow.write(
    ADMIN,
    `insert into vault.secrets (id, name, secret) values ${rows.join(", ")} on conflict do nothing`,
  );
}
