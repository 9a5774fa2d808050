import { useQuery } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import type { RemoteStatus, SyncRequest } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Loaded, Notice, Problem, Spinner } from "../ui/states.tsx";
import { ago } from "../ui/time.ts";

const POLL_MS = 4000;
const TONES = { in_step: "good", behind: "accent", conflict: "warn", failed: "warn" } as const;

function RemoteForm({ projectId, remote }: { projectId: string; remote?: RemoteStatus }) {
  const save = useAction(({ url = "", branch, username, password }: Record<string, string | undefined>) =>
    api.setRemote(projectId, { url, branch, username, password }),
  );
  return (
    <form className="stack" onSubmit={onSubmitFields(save.mutate)}>
      <Field
        label="Repository URL"
        name="url"
        type="url"
        placeholder="https://…"
        defaultValue={remote?.url}
        required
      />
      <div className="row wrap end">
        <Field label="Branch" name="branch" placeholder="Its default" defaultValue={remote?.branch} />
        <Field label="User name" name="username" placeholder="If the host needs one" autoComplete="off" />
        <Field
          label="Access token"
          name="password"
          type="password"
          autoComplete="off"
          placeholder={remote?.hasPassword ? "Stored" : ""}
        />
        <button type="submit" className="button" disabled={save.isPending}>
          {save.isPending && <Spinner />} Save remote
        </button>
      </div>
      <Problem error={save.error} />
    </form>
  );
}

function Linked({ projectId, remote }: { projectId: string; remote: RemoteStatus }) {
  const sync = useAction((request: SyncRequest | undefined) => api.syncRemote(projectId, request));
  const forget = useAction(() => api.forgetRemote(projectId));
  return (
    <>
      <p className="small">
        <code>{remote.url}</code>{" "}
        <span className="muted">
          {remote.branch}{" "}
          {remote.syncedAt && remote.status === "in_step" && `· in step ${ago(remote.syncedAt)}`}
        </span>
      </p>
      <Notice tone={TONES[remote.status]}>{remote.message}</Notice>
      {remote.conflicts.length > 0 && <code>{remote.conflicts.join(", ")}</code>}
      {remote.conflictLines.map(({ file, project, remote: theirs }) => (
        <figure key={file + project + theirs} className="stack tight">
          <figcaption className="small">
            In <code>{file}</code>, this project has:
          </figcaption>
          <CodeBlock label="This project's lines">{project || "(nothing)"}</CodeBlock>
          <p className="small">The remote has:</p>
          <CodeBlock label="The remote's lines">{theirs || "(nothing)"}</CodeBlock>
        </figure>
      ))}
      <fieldset className="row wrap" disabled={sync.isPending}>
        {remote.conflicts.length > 0 && (
          <>
            <button type="button" className="button" onClick={() => sync.mutate({ keep: "project" })}>
              Keep this project's version
            </button>
            <button type="button" className="button" onClick={() => sync.mutate({ keep: "remote" })}>
              Keep the remote's version
            </button>
          </>
        )}
        <ActionButton action={sync} className="button" icon={RefreshCw}>
          Sync now
        </ActionButton>
        <ActionButton action={forget} className="button quiet">
          Forget the remote
        </ActionButton>
      </fieldset>
      <Problem error={sync.error ?? forget.error} />
      {remote.status === "failed" && <RemoteForm projectId={projectId} remote={remote} />}
    </>
  );
}

export function Remote({ projectId }: { projectId: string }) {
  const remote = useQuery({
    queryKey: ["remote", projectId],
    queryFn: () => api.remote(projectId),
    refetchInterval: POLL_MS,
  });
  return (
    <section className="stack" aria-label="Remote">
      <h2>Git remote</h2>
      <p className="muted small">
        A repository on GitHub or any other host, kept in step both ways. Its token is stored encrypted.
      </p>
      <Loaded query={remote}>
        {(status) =>
          status ? <Linked projectId={projectId} remote={status} /> : <RemoteForm projectId={projectId} />
        }
      </Loaded>
    </section>
  );
}
