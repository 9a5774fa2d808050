import { Download } from "lucide-react";
import { Link } from "react-router";
import type { ProjectInfo, PushRequest } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Notice, Problem, Spinner } from "../ui/states.tsx";
import { isOwner } from "./roles.ts";

export function ExportDialog({ project, onClose }: { project: ProjectInfo; onClose(): void }) {
  const route = `/v1/projects/${project.name}`;
  const push = useAction((request: PushRequest) => api.push(project.id, request));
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
        <p className="muted small">
          Use any name, and as the password{" "}
          {isOwner(project) ? "the token that you signed in with" : "your key, from Settings"}. Pushes show up
          here.
        </p>
      </section>
      <form
        hidden={!isOwner(project)}
        className="stack"
        onSubmit={onSubmitFields(({ url = "", password }) => push.mutate({ url, password }))}
      >
        <h3>Push it once</h3>
        <p className="muted small">
          To keep a repository in step instead,{" "}
          <Link to={`/projects/${project.id}/settings`} onClick={onClose}>
            give the project a remote
          </Link>
          .
        </p>
        <Field label="Repository URL" name="url" type="url" placeholder="https://…" required />
        <Field
          label="Access token (used once, not stored)"
          name="password"
          type="password"
          autoComplete="off"
        />
        <Problem error={push.error} />
        {push.data && <Notice tone="good">Pushed to {push.data.branch}.</Notice>}
        <button type="submit" className="button primary start" disabled={push.isPending}>
          {push.isPending && <Spinner />} Push
        </button>
      </form>
    </Dialog>
  );
}
