import { useQuery } from "@tanstack/react-query";
import { api, useAction } from "../api.ts";
import { Problem } from "../ui/states.tsx";
import { localTime, sizeInWords, type ViewProps } from "./view.ts";

const WARNING =
  "Rows, users and files go back to this moment, and later migrations wait for your review again. The present state is kept as a snapshot. The code stays as it is: restore the matching version in History.";

export function Snapshots({ projectId, database }: ViewProps) {
  const backend = api.backend(projectId);
  const { data: snapshots = [] } = useQuery({
    queryKey: ["snapshots", projectId, database.migrations.length],
    queryFn: () => backend.snapshots(),
  });
  const restore = useAction((id: string) => backend.restoreSnapshot(id));
  if (snapshots.length === 0) {
    return null;
  }
  return (
    <section className="stack">
      <h2>Snapshots</h2>
      <Problem error={restore.error} />
      {snapshots.map(({ id, before, bytes, createdAt }) => (
        <p key={id} className="row">
          <span className="grow one-line">
            Before <code>{before}</code>{" "}
            <span className="muted small">
              {localTime(createdAt)}, {sizeInWords(bytes)}
            </span>
          </span>
          <button
            type="button"
            className="button"
            disabled={restore.isPending}
            onClick={() => confirm(WARNING) && restore.mutate(id)}
          >
            {restore.isPending && restore.variables === id ? "Restoring…" : "Restore"}
          </button>
        </p>
      ))}
    </section>
  );
}
