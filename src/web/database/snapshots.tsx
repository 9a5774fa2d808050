import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { RestoreRequest, Snapshot } from "../../api/client.ts";
import { inWords } from "../../api/step-words.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded, Notice, Problem } from "../ui/states.tsx";
import { counted } from "../ui/wording.ts";
import { DataTable } from "./data-table.tsx";
import { localTime, sizeInWords, type ViewProps } from "./view.ts";

const OCCASIONS: Record<string, string> = {
  daily: "Daily",
  publish: "Before a publish",
  restore: "Before a restore",
  refresh: "Before a refresh",
  undo: "Before an undo",
};

type DialogProps = Pick<ViewProps, "projectId" | "env"> & { snapshot: Snapshot; onClose(): void };

function RestoreDialog({ projectId, env, snapshot: { id, createdAt }, onClose }: DialogProps) {
  const backend = api.backend(projectId, env);
  const loss = useQuery({
    queryKey: ["restore loss", projectId, env, id],
    queryFn: () => backend.restoreLoss(id),
    gcTime: 0,
  });
  const restore = useAction(async (request: RestoreRequest) => {
    const { rows } = await backend.restoreSnapshot(id, request);
    return rows ?? onClose();
  });
  const whole = { isPending: restore.isPending, mutate: () => restore.mutate({ confirm: true }) };
  return (
    <Dialog
      title={`Restore ${env === "live" ? "live" : "the preview"} to ${localTime(createdAt)}`}
      onClose={onClose}
    >
      <Loaded query={loss}>
        {({ message, tables }) => (
          <>
            {tables.length > 0 && (
              <section className="stack">
                <h3>One table</h3>
                <p className="muted small">Its changed and deleted rows are put back. Newer rows stay.</p>
                <DataTable
                  label="What has changed since"
                  columns={["Table", "Changed", "Deleted", "Newer"]}
                  rows={tables.map(({ table, changed, deleted, newer }) => ({
                    table,
                    Table: table.replace(/^public\./, ""),
                    Changed: changed,
                    Deleted: deleted,
                    Newer: newer,
                  }))}
                  actions={({ table, Changed, Deleted }) => (
                    <ActionButton
                      action={{ isPending: restore.isPending, mutate: () => restore.mutate({ table }) }}
                      className="button"
                      disabled={Changed + Deleted === 0}
                    >
                      Put back
                    </ActionButton>
                  )}
                />
              </section>
            )}
            {restore.data && (
              <Notice tone="good">
                {counted(restore.data.changed + restore.data.added, "row")} put back.
              </Notice>
            )}
            <section className="stack">
              <h3>Everything</h3>
              <Notice tone="warn">{message}</Notice>
              <p className="muted small">
                The present state is kept as a snapshot.
                {env === "preview" &&
                  " Later migrations wait for your review again, and the code stays as it is."}
              </p>
              <ActionButton action={whole} className="button start">
                Restore everything
              </ActionButton>
            </section>
          </>
        )}
      </Loaded>
      <Problem error={restore.error} />
    </Dialog>
  );
}

export function Snapshots({ projectId, env, database }: ViewProps) {
  const { data: snapshots = [] } = useQuery({
    queryKey: ["snapshots", projectId, env, database.migrations.length],
    queryFn: () => api.backend(projectId, env).snapshots(),
  });
  const [chosen, setChosen] = useState<Snapshot>();
  if (snapshots.length === 0) {
    return null;
  }
  return (
    <section className="stack">
      <h2>Snapshots</h2>
      {snapshots.map((snapshot) => (
        <p key={snapshot.id} className="row">
          <span className="grow one-line">
            {OCCASIONS[snapshot.before] ?? `Before “${inWords(snapshot.before)}”`}{" "}
            <span className="muted small">
              {localTime(snapshot.createdAt)}, {sizeInWords(snapshot.bytes)}
            </span>
          </span>
          <button type="button" className="button" onClick={() => setChosen(snapshot)}>
            Restore…
          </button>
        </p>
      ))}
      {chosen && (
        <RestoreDialog
          projectId={projectId}
          env={env}
          snapshot={chosen}
          onClose={() => setChosen(undefined)}
        />
      )}
    </section>
  );
}
