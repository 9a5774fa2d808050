import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import type { HostedAuth } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Variables } from "../settings/variables.tsx";
import { ActionButton } from "../ui/action-button.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import type { ViewProps } from "./view.ts";

type Props = { projectId: string };

function Outbound({ projectId }: Props) {
  const backend = api.backend(projectId);
  const { data: hosts, error } = useQuery({
    queryKey: ["outbound", projectId],
    queryFn: () => backend.outbound(),
  });
  const save = useAction((wanted: string[]) => backend.outbound([...new Set(wanted)]));
  return (
    <section className="stack">
      <h2>Outside hosts</h2>
      <p className="muted small">Functions and the server that run here can reach these, and nothing else.</p>
      {hosts?.map((host) => (
        <p key={host} className="row">
          <code className="grow">{host}</code>
          <IconButton
            icon={Trash2}
            label={`Remove ${host}`}
            onClick={() => save.mutate(hosts.filter((other) => other !== host))}
          />
        </p>
      ))}
      <form
        key={hosts?.join()}
        className="row wrap end"
        onSubmit={onSubmitFields(({ host = "" }) => hosts && save.mutate([...hosts, host]))}
      >
        <Field label="Host" name="host" required placeholder="api.stripe.com" />
        <button type="submit" className="button" disabled={save.isPending}>
          Allow host
        </button>
      </form>
      <Problem error={error ?? save.error} />
    </section>
  );
}

function EmbeddedSignIn({ projectId }: Props) {
  const backend = api.backend(projectId);
  const auth = useQuery({ queryKey: ["auth", projectId], queryFn: () => backend.auth() });
  const save = useAction((confirmEmail: boolean) => backend.auth({ confirmEmail }));
  return (
    <section className="stack">
      <h2>Sign-in</h2>
      <label className="row">
        <input
          type="checkbox"
          checked={auth.data?.confirmEmail ?? false}
          disabled={!auth.data}
          onChange={(event) => save.mutate(event.target.checked)}
        />
        New users must confirm their email address
      </label>
      <Problem error={auth.error ?? save.error} />
    </section>
  );
}

function HostedProject({ projectId }: Props) {
  const backend = api.backend(projectId);
  const offer = useQuery({ queryKey: ["hosted-auth", projectId], queryFn: () => backend.hostedAuth() });
  const accept = useAction((settings: HostedAuth) => backend.setHostedAuth(settings));
  const deploy = useAction(() => backend.deployFunctions());
  return (
    <section className="stack">
      <h2>At Supabase</h2>
      <Loaded query={offer}>
        {({ current, suggested }) =>
          JSON.stringify(current) === JSON.stringify(suggested) ? (
            <p className="notice good">Sign-in is set up for this app's addresses.</p>
          ) : (
            <div className="card stack">
              <p>For mailed links and guests to work, Supabase needs these settings.</p>
              <p className="small">Site URL: {suggested.siteUrl}</p>
              <p className="small">Links may lead to: {suggested.redirectUrls.join(", ")}</p>
              <p className="small">Anonymous sign-in: {suggested.anonymousSignIns ? "on" : "off"}</p>
              <button
                type="button"
                className="button primary start"
                disabled={accept.isPending}
                onClick={() => accept.mutate(suggested)}
              >
                Apply these settings
              </button>
            </div>
          )
        }
      </Loaded>
      <div className="row">
        <ActionButton action={deploy} className="button">
          Deploy functions and secrets
        </ActionButton>
        <span className="muted small" role="status">
          {deploy.isSuccess ? "They are up to date." : "This also happens after each run."}
        </span>
      </div>
      <Problem error={accept.error ?? deploy.error} />
    </section>
  );
}

export function SettingsView({ projectId, database: { mode } }: ViewProps) {
  return (
    <>
      {mode === "oauth" && <HostedProject projectId={projectId} />}
      <Variables projectId={projectId} />
      <Outbound projectId={projectId} />
      {mode === "embedded" && <EmbeddedSignIn projectId={projectId} />}
    </>
  );
}
