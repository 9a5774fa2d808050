import { Link } from "react-router";
import type { GitImportRequest, ImportResult } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Problem, Spinner } from "../ui/states.tsx";

function Imported({ project }: { project: ImportResult }) {
  return (
    <>
      <p className="notice good" role="status">
        {project.title} was imported{project.leftOut.length > 0 ? ", without these:" : " whole."}
      </p>
      <ul className="plain stack small">
        {project.leftOut.map(({ path, reason }) => (
          <li key={path}>
            <code>{path}</code> <span className="muted">{reason}</span>
          </li>
        ))}
      </ul>
      <Link className="button primary" to={`/projects/${project.id}/preview`}>
        Open the project
      </Link>
    </>
  );
}

export function ImportDialog({ onClose }: { onClose(): void }) {
  const start = useAction((source: File | GitImportRequest) =>
    source instanceof File ? api.importZip(source) : api.importGit(source),
  );
  return (
    <Dialog title="Import a project" onClose={onClose}>
      {start.data ? (
        <Imported project={start.data} />
      ) : (
        <>
          <Field
            label="From a zip"
            type="file"
            accept=".zip"
            onChange={({ target }) => target.files?.[0] && start.mutate(target.files[0])}
          />
          <form
            className="stack"
            onSubmit={onSubmitFields(({ gitUrl = "", password }) => start.mutate({ gitUrl, password }))}
          >
            <Field label="Or from a git URL" name="gitUrl" type="url" placeholder="https://…" required />
            <Field
              label="Access token, for a private repository"
              name="password"
              type="password"
              autoComplete="off"
            />
            <Problem error={start.error} />
            <button type="submit" className="button primary" disabled={start.isPending}>
              {start.isPending && <Spinner />} Import
            </button>
          </form>
        </>
      )}
    </Dialog>
  );
}
