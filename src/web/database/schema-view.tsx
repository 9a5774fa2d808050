import { Database } from "lucide-react";
import { useProject } from "../project/project-context.ts";
import { isOwner } from "../project/roles.ts";
import { Empty } from "../ui/states.tsx";
import { AccessGrid, Tables } from "./access-grid.tsx";
import { Findings, PendingSql } from "./pending-sql.tsx";
import { Snapshots } from "./snapshots.tsx";
import type { ViewProps } from "./view.ts";

export function SchemaView({ projectId, env, database }: ViewProps) {
  const { project } = useProject();
  const { mode, tables, grid, openings, findings, pending, migrations } = database;
  return (
    <>
      {pending.map((item) => (
        <PendingSql key={item.name} projectId={projectId} mode={mode} pending={item} />
      ))}
      <Findings findings={findings.filter(({ severity }) => severity === "error")} />
      {tables.length === 0 ? (
        <Empty icon={Database} title="No tables yet">
          <p className="muted">Ask for something that saves data, and its tables appear here.</p>
        </Empty>
      ) : (
        <>
          <AccessGrid grid={grid} openings={openings} />
          <Findings findings={findings.filter(({ severity }) => severity !== "error")} />
          <Tables tables={tables} />
        </>
      )}
      {migrations.length > 0 && (
        <section className="stack">
          <h2>Migrations</h2>
          {migrations.map(({ path, status }) => (
            <p key={path} className="row">
              <code className="grow one-line">{path}</code>
              <span className={`badge ${status === "applied" ? "good" : "warn"}`}>
                {status === "applied"
                  ? "Applied"
                  : env === "live"
                    ? "With the next publish"
                    : "For you to run"}
              </span>
            </p>
          ))}
        </section>
      )}
      {isOwner(project) && mode === "embedded" && (
        <Snapshots projectId={projectId} env={env} database={database} />
      )}
    </>
  );
}
