import { Download, Trash2 } from "lucide-react";
import { useNavigate } from "react-router";
import type { ProjectInfo, PushRequest } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Problem } from "../ui/states.tsx";

export function ExportDialog({ project, onClose }: { project: ProjectInfo; onClose(): void }) {
  const navigate = useNavigate();
  const route = `/v1/projects/${project.name}`;
  const push = useAction((request: PushRequest) => api.push(project.id, request));
  const remove = useAction(async () => {
    if (
      confirm(`Delete ${project.title}, with its history and its embedded database? This can't be undone.`)
    ) {
      await api.deleteProject(project.id);
      await navigate("/");
    }
  });
  return (
    <Dialog title="Take your app with you" onClose={onClose}>
      {project.head && (
        <a className="button start" href={`${route}/export`} download>
          <Download aria-hidden /> Download a zip
        </a>
      )}
      <section className="stack">
        <h3>Clone it</h3>
        <CodeBlock label="Clone command">{`git clone ${location.origin}${route}/git ${project.name}`}</CodeBlock>
        <p className="muted small">Use any name, and the API token as the password. Pushes show up here.</p>
      </section>
      <form
        className="stack"
        onSubmit={onSubmitFields(({ url = "", password }) => push.mutate({ url, password }))}
      >
        <h3>Push to your own remote</h3>
        <Field label="Repository URL" name="url" type="url" placeholder="https://…" required />
        <Field
          label="Access token (used once, not stored)"
          name="password"
          type="password"
          autoComplete="off"
        />
        <Problem error={push.error ?? remove.error} />
        {push.data && (
          <p className="notice good" role="status">
            Pushed {push.data.commit.slice(0, 7)} to {push.data.branch}.
          </p>
        )}
        <div className="row">
          <button type="submit" className="button primary" disabled={push.isPending}>
            Push
          </button>
          <span className="grow" />
          <button type="button" className="button quiet bad-text" onClick={() => remove.mutate(undefined)}>
            <Trash2 aria-hidden /> Delete project
          </button>
        </div>
      </form>
    </Dialog>
  );
}
