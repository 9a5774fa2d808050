// A table that was made in the dashboard has its policies there too. An import closes it, which is safe for an app
// that will be served. A check serves nobody, and would blame the app for refusals that its real project never makes.
import { type Gap, gapsOf } from "../../api/gaps.ts";
import { SEED } from "../../backend/scratch/scratch-backends.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Table } from "../../rls/app/declared-schema.ts";
import { ownerOf } from "../../rls/app/stand-in-sql.ts";
import { name as identifier } from "../../rls/sql/quote.ts";
import { listed } from "../../transfer/adopt/wording.ts";

function policySql(table: Table): string {
  const owner = ownerOf(table);
  const rows = owner ? `(select auth.uid()) = ${identifier(owner)}` : "true";
  return `create policy "Stands in for the dashboard's" on public.${identifier(table.name)} using (${rows});`;
}

/** They go into the seed, which the RLS gate doesn't read. */
export function withStandInPolicies(tree: Tree, tables: Table[]): Tree {
  const seed = [tree.text(SEED) ?? "", ";", ...tables.map(policySql)].join("\n");
  return tables.length > 0 ? tree.with({ [SEED]: seed }) : tree;
}

export function unknownPolicyGaps(tables: Table[]): Gap[] {
  const message = `No migration has the policies of ${listed(tables.map(({ name }) => name))}, so the check let users at their own rows, and anyone at a table with no owner. Run \`supabase db pull\` to have the real ones checked.`;
  return gapsOf("not_reached", tables.length > 0 ? [message] : []);
}
