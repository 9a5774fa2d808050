import type { Hold } from "../../api/client.ts";

const TITLES: Record<Hold["kind"], string> = {
  changes_rows: "It changes your customers' data",
  leak: "It would expose data",
  fault: "Visitors would meet a fault",
  open_tabs: "It breaks pages that are open now",
  not_checked: "A check could not be made",
  drift: "The database differs from its migrations",
  trusts_address: "Addresses aren't confirmed",
  provider_not_set_up: "A sign-in button would fail",
  sql_to_run: "There is SQL for you to run",
  moves_database: "Live moves to another database",
  replaces_hosted: "It replaces something at Supabase",
  migration_failed: "A migration fails on live's data",
  superseded: "It came too late",
};

export function mayConfirm(holds: Hold[]): boolean {
  return holds.every(({ kind }) => kind !== "migration_failed" && kind !== "superseded");
}

export function Holds({ holds }: { holds: Hold[] }) {
  return (
    <div className="notice warn stack tight" role="alert">
      <p>This version was not published, and nothing has changed.</p>
      {[...Map.groupBy(holds, ({ kind }) => kind)].map(([kind, all]) => (
        <div key={kind}>
          <strong>{TITLES[kind]}</strong>
          {all.map(({ message }) => (
            <p key={message}>{message}</p>
          ))}
        </div>
      ))}
    </div>
  );
}
