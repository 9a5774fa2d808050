import { useQuery } from "@tanstack/react-query";
import type { ConnectRequest, EnvironmentKind, SupabaseConnection } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useDeploys } from "../publish/use-deploys.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Loaded, Notice, Problem, Spinner } from "../ui/states.tsx";

type Props = {
  projectId: string;
  env: EnvironmentKind;
  connection: SupabaseConnection;
  onClose(): void;
  onPicked(): void;
};

function HostedProjects({ projectId, onPick }: { projectId: string; onPick(projectRef: string): void }) {
  const hosted = useQuery({
    queryKey: ["supabase-projects", projectId],
    queryFn: () => api.supabaseProjects(projectId),
  });
  return (
    <Loaded query={hosted}>
      {(projects) => (
        <div>
          {projects.length === 0 && (
            <p className="muted">This account has no projects. Make one in Supabase first.</p>
          )}
          {projects.map(({ ref, name, region }) => (
            <button key={ref} type="button" className="list-item" onClick={() => onPick(ref)}>
              <strong className="grow">{name}</strong> <span className="muted">{region}</span>
            </button>
          ))}
        </div>
      )}
    </Loaded>
  );
}

export function ConnectDialog({ projectId, env, connection: { mode, oauth }, onClose, onPicked }: Props) {
  const connect = useAction(async (request: ConnectRequest) => {
    const { warning } = await api.connectSupabase(projectId, request, env);
    if (warning) {
      return warning;
    }
    onClose();
    if (request.mode === "oauth") {
      onPicked();
    }
  });
  const isPublished = useDeploys(projectId).data?.some(({ live }) => live);
  const saveToken = useAction((token: string) => api.backend(projectId).useAccessToken(token));
  const disconnect = useAction(() => api.disconnectSupabase(projectId, env).then(onClose));
  const authorize = useAction(async () =>
    location.assign((await api.authorizeSupabase(projectId)).authorizeUrl),
  );
  return (
    <Dialog title={`Connect Supabase for ${env === "live" ? "live" : "the preview"}`} onClose={onClose}>
      <Problem error={connect.error ?? saveToken.error ?? authorize.error ?? disconnect.error} />
      {connect.data && <Notice tone="warn">Saved, but {connect.data}</Notice>}
      {connect.isPending && (
        <p className="aside muted" role="status">
          <Spinner />{" "}
          {connect.variables.mode === "oauth" ? "Copying the tables to Supabase…" : "Trying the address…"}
        </p>
      )}
      <Notice tone="accent">
        {env === "live"
          ? "Live moves there with the next publish."
          : isPublished
            ? "This is for the preview alone. Live keeps its own database."
            : "At the first publish this project becomes live, and the preview goes back to this server."}
      </Notice>
      <fieldset className="stack" disabled={connect.isPending}>
        <h3>With your account</h3>
        <p className="muted small">
          Migrations are applied for you, starting with those that exist. Live's customers move with the next
          publish.
        </p>
        {oauth.authorized && (
          <HostedProjects
            projectId={projectId}
            onPick={(projectRef) => connect.mutate({ mode: "oauth", projectRef })}
          />
        )}
        {oauth.configured && (
          <button type="button" className="button start" onClick={() => authorize.mutate(undefined)}>
            {oauth.authorized ? "Use another account" : "Sign in to Supabase"}
          </button>
        )}
        <form className="row wrap end" onSubmit={onSubmitFields(({ token = "" }) => saveToken.mutate(token))}>
          <Field
            label="Personal access token"
            name="token"
            type="password"
            required
            autoComplete="off"
            placeholder="sbp_…"
          />
          <button type="submit" className="button" disabled={saveToken.isPending}>
            Use token
          </button>
          <a
            className="button quiet"
            href="https://supabase.com/dashboard/account/tokens"
            target="_blank"
            rel="noreferrer"
          >
            Make one
          </a>
        </form>
      </fieldset>
      <form
        className="stack"
        onSubmit={onSubmitFields(({ url = "", anonKey = "" }) =>
          connect.mutate({ mode: "paste", url, anonKey }),
        )}
      >
        <h3>Or with a URL and a key</h3>
        <p className="muted small">Migrations are checked and saved, and you run them.</p>
        <Field label="Project URL" name="url" type="url" required />
        <Field label="Publishable or anon key" name="anonKey" required autoComplete="off" />
        <div className="row">
          <button type="submit" className="button primary" disabled={connect.isPending}>
            Connect
          </button>
          {(mode !== "embedded" || oauth.authorized) && (
            <button type="button" className="button quiet" onClick={() => disconnect.mutate(undefined)}>
              Disconnect
            </button>
          )}
        </div>
      </form>
    </Dialog>
  );
}
